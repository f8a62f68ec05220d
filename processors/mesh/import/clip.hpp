// An animation as its source file has it.
#pragma once

#include "processors/mesh/import/pose.hpp"

#include <array>
#include <map>
#include <string>
#include <vector>

namespace kiln::processors::model {

struct Curve {
    enum class Kind { linear, step, cubic };
    using Value = std::array<double, 4>;  // x, y, z, and a rotation's w

    Kind kind = Kind::linear;
    std::vector<double> times;  // Seconds, in order
    std::vector<Value> values;  // A cubic key has three: the slope in, the value and the slope out
};

// One transform over time. What has no keys stays at `rest`.
struct Channel {
    Pose rest;
    Curve translation;
    Curve rotation;
    Curve scale;
};

// A node's transform over time: the product of these, outermost first.
using Motion = std::vector<Channel>;

struct Clip {
    std::string name;
    double duration = 0;
    std::map<std::size_t, Motion> motions;  // By node
};

// At a step, the value after it.
Pose pose_at(const Motion& motion, double time);

// Sorted.
std::vector<double> key_times(const Motion& motion, bool only_steps);

}  // namespace kiln::processors::model
