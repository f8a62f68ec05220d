// A skeleton in memory, and in the format of skeleton.fbs.
#pragma once

#include "processors/mesh/import/pose.hpp"
#include "processors/skeleton/skeleton_generated.h"

#include <kiln/context.hpp>

#include <map>

namespace kiln::processors::skeleton {

// So that an index fits 16 bits.
inline constexpr std::size_t max_joints = 65535;

struct Joint {
    std::string name;
    std::optional<std::size_t> parent;
    model::Pose rest;
    model::Matrix inverse_bind;
};

struct JointTable {
    std::vector<Joint> joints;  // Parents before children
    float scale = 1;

    std::map<std::string, std::size_t> by_name() const;
    // From each joint's space to the model's.
    std::vector<model::Matrix> rest_matrices() const;
};

// These throw std::runtime_error if a number does not fit a float.
cooked::Vec3 to_cooked(const model::Vector& vector);
cooked::JointRotation to_cooked(const model::Rotation& rotation);
cooked::JointMatrix to_cooked(const model::Matrix& matrix);

void write_skeleton(const sdk::BuildContext& context, std::string_view name, const JointTable& table);
JointTable read_skeleton(const sdk::Reader& context, const std::string& name, sdk::Location referrer = {});

}  // namespace kiln::processors::skeleton
