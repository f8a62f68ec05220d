// Samples a clip for the joints of a skeleton, and keeps only the keys that the tolerances need.
#pragma once

#include "processors/mesh/import/model.hpp"
#include "processors/skeleton/joint_table.hpp"

namespace kiln::processors::animation {

struct Sampling {
    double rate = 30;
    bool refine = true;
    double tolerance = 0.001;
    double angle_tolerance = 0.1;  // Degrees
};

template <class Value>
struct Keys {
    std::vector<float> times;
    std::vector<Value> values;
};

struct Track {
    Keys<model::Vector> translation;
    Keys<model::Rotation> rotation;
    Keys<model::Vector> scale;
};

// One for each joint, matched to the model's nodes by name. What stays at rest has no keys.
std::vector<Track> tracks_of(const sdk::Context& context, const model::Model& model, const model::Clip& clip,
                             const skeleton::JointTable& table, const Sampling& sampling);

}  // namespace kiln::processors::animation
