#include "processors/skeleton/rig.hpp"

#include <fmt/core.h>

namespace kiln::processors::skeleton {
namespace {

using model::inverse_of;
using model::is_close;
using model::Matrix;
using model::Model;
using model::Node;

std::span<aiBone* const> bones_of(const aiMesh& mesh) {
    return {mesh.mBones, mesh.mNumBones};
}

bool has_weight(const aiBone* bone) {
    return std::ranges::any_of(std::span(bone->mWeights, bone->mNumWeights),
                               [](const aiVertexWeight& weight) { return weight.mWeight > 0; });
}

bool is_skinned(const aiMesh* mesh) {
    return std::ranges::any_of(bones_of(*mesh), has_weight);
}

std::size_t node_of(const Model& model, const aiBone& bone) {
    const auto found = model.node_by_key.find(bone.mName.C_Str());
    if (found == model.node_by_key.end()) throw std::runtime_error("a skin's joint is not in the scene");
    return found->second;
}

// Bones and the empty nodes below them, which are tips and sockets; what clips move; and all above those.
std::vector<bool> moving_nodes(const Model& model) {
    const std::vector<Node>& nodes = model.nodes;
    std::vector<bool> chosen(nodes.size());
    for (const Node& node : nodes) {
        for (const aiMesh* mesh : node.meshes) {
            for (const aiBone* bone : bones_of(*mesh)) chosen[node_of(model, *bone)] = true;
        }
    }
    for (std::size_t i = 0; i < nodes.size(); ++i) {
        const std::optional<std::size_t> parent = nodes[i].parent;
        if (parent && chosen[*parent] && nodes[i].meshes.empty()) chosen[i] = true;
    }
    for (const model::Clip& clip : model.clips) {
        for (const auto& [index, motion] : clip.motions) {
            if (!chosen[index]) chosen[index] = is_moved(nodes[index], motion);
        }
    }
    for (std::size_t i = nodes.size(); i-- > 0;) {
        if (const std::optional<std::size_t> parent = nodes[i].parent; parent && chosen[i])
            chosen[*parent] = true;
    }
    return chosen;
}

// A rigid mesh needs some joint above it, if only one that stays still.
void add_roots_of_rigid_meshes(const Model& model, std::vector<bool>& chosen) {
    std::size_t root = 0;
    for (std::size_t i = 0; i < model.nodes.size(); ++i) {
        if (!model.nodes[i].parent) root = i;
        if (!std::ranges::all_of(model.nodes[i].meshes, is_skinned)) chosen[root] = true;
    }
}

class Binder {
public:
    Binder(const Model& model, const std::vector<bool>& chosen, Rig& rig)
        : model_(model), rig_(rig), joints_(rig.table.joints) {
        for (std::size_t i = 0; i < model.nodes.size(); ++i) {
            const Node& node = model.nodes[i];
            if (chosen[i]) {
                anchors_.push_back({joints_.size()});
                joints_.push_back({.name = node.name, .rest = node.rest});
                if (node.parent) joints_.back().parent = anchors_[*node.parent].joint;
                locals_.push_back(node.local);
            } else {
                const Anchor above = node.parent ? anchors_[*node.parent] : Anchor();
                anchors_.push_back({above.joint, above.below * node.local});
            }
        }
        if (rig.moves && joints_.size() > max_joints)
            throw std::runtime_error(fmt::format("the model has more than {} joints", max_joints));
        rests_ = rig.table.rest_matrices();
        binds_.resize(joints_.size());
        is_bound_.resize(joints_.size());
    }

    void bind() {
        for (const Node& node : model_.nodes) bind_skinned(node);
        for (std::size_t index = 0; index < joints_.size(); ++index) bind_joint(index);
        for (std::size_t i = 0; i < model_.nodes.size(); ++i) {
            const auto& [joint, below] = anchors_[i];
            for (const aiMesh* mesh : model_.nodes[i].meshes) {
                if (is_skinned(mesh)) continue;
                rig_.bindings.push_back({mesh, binds_[joint] * below * model_.nodes[i].geometry,
                                         static_cast<std::uint16_t>(joint)});
            }
        }
    }

private:
    // A node's nearest joint, and the way from the node's space to that joint's.
    struct Anchor {
        std::size_t joint = 0;
        Matrix below;
    };

    // From the mesh's own numbers to the joint's space.
    Matrix offset_of(const Node& node, const aiBone& bone) const {
        return model::in_units(bone.mOffsetMatrix, model_.unit) * node.geometry;
    }

    // A node's meshes may have been bound anywhere. They go where a joint that is already bound puts them, or
    // else where the rest pose of their topmost joint does. How materials divide them makes no difference.
    void bind_skinned(const Node& node) {
        std::vector<Binding> bindings;
        std::vector<Bone> all;
        for (const aiMesh* mesh : node.meshes) {
            Binding binding{mesh};
            for (const aiBone* bone : bones_of(*mesh)) {
                if (has_weight(bone))
                    binding.bones.push_back(
                        {static_cast<std::uint16_t>(anchors_[node_of(model_, *bone)].joint), bone});
            }
            all.insert(all.end(), binding.bones.begin(), binding.bones.end());
            if (!binding.bones.empty()) bindings.push_back(std::move(binding));
        }
        if (all.empty()) return;
        const Bone top = std::ranges::min(
            all, {}, [&](const Bone& bone) { return std::pair(!is_bound_[bone.joint], bone.joint); });
        const Matrix rest = inverse_of(rests_[top.joint]) ? rests_[top.joint] : Matrix();
        const Matrix placement =
            (is_bound_[top.joint] ? binds_[top.joint] : rest) * offset_of(node, *top.weights);
        for (Binding& binding : bindings) {
            binding.joint = top.joint;
            binding.placement = placement;
            for (Bone& bone : binding.bones) {
                bind_bone(bone, offset_of(node, *bone.weights), placement);
                binding.is_reposed |= !is_close(bone.placement, placement);
            }
            rig_.bindings.push_back(std::move(binding));
        }
    }

    void bind_bone(Bone& bone, const Matrix& offset, const Matrix& placement) {
        if (!is_bound_[bone.joint]) {
            const std::optional<Matrix> inverse = inverse_of(offset);
            if (!inverse)
                throw std::runtime_error(
                    fmt::format("the bind matrix of '{}' has no inverse", joints_[bone.joint].name));
            binds_[bone.joint] = placement * *inverse;
            is_bound_[bone.joint] = true;
        }
        bone.placement = binds_[bone.joint] * offset;
    }

    void bind_joint(std::size_t index) {
        Joint& joint = joints_[index];
        if (!is_bound_[index]) {
            const Matrix above = joint.parent ? binds_[*joint.parent] : Matrix();
            binds_[index] = above * locals_[index];
            // What a clip reveals may rest at a scale of zero, which would flatten its mesh for good.
            if (rig_.moves && !inverse_of(binds_[index]))
                binds_[index] = above * model::matrix_of({joint.rest.translation, joint.rest.rotation});
        }
        joint.inverse_bind = inverse_of(binds_[index]).value_or(Matrix());
    }

    const Model& model_;
    Rig& rig_;
    std::vector<Joint>& joints_;
    std::vector<Anchor> anchors_;  // By node

    // By joint
    std::vector<Matrix> locals_;
    std::vector<Matrix> rests_;
    std::vector<Matrix> binds_;
    std::vector<bool> is_bound_;  // By a skin
};

}  // namespace

bool is_moved(const Node& node, const model::Motion& motion) {
    const Matrix rest = matrix_of(node.rest);
    double last = 0;
    // Halfway too, since a spline can leave between two equal keys.
    return std::ranges::any_of(key_times(motion, false), [&](double time) {
        const double between = (std::exchange(last, time) + time) / 2;
        return !is_close(rest, matrix_of(pose_at(motion, time))) ||
               !is_close(rest, matrix_of(pose_at(motion, between)));
    });
}

Rig rig_of(const Model& model) {
    std::vector<bool> chosen = moving_nodes(model);
    Rig rig{.moves = std::ranges::count(chosen, true) > 0, .table = {.scale = model.scale}};
    const bool has_meshes =
        std::ranges::any_of(model.nodes, [](const Node& node) { return !node.meshes.empty(); });
    if (rig.moves && has_meshes)
        add_roots_of_rigid_meshes(model, chosen);
    else
        chosen.assign(chosen.size(), true);
    Binder(model, chosen, rig).bind();
    return rig;
}

}  // namespace kiln::processors::skeleton
