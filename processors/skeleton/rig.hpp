// Chooses which of a model's nodes are joints, and binds its meshes to them. Meshes and skeletons agree
// because both come from this.
#pragma once

#include "processors/mesh/import/model.hpp"
#include "processors/skeleton/joint_table.hpp"

namespace kiln::processors::skeleton {

struct Bone {
    std::uint16_t joint = 0;
    const aiBone* weights = nullptr;
    model::Matrix placement;
};

// One mesh under one node.
struct Binding {
    const aiMesh* mesh = nullptr;
    model::Matrix placement;  // From its own numbers to cooked space
    std::uint16_t joint = 0;  // What moves a vertex that has no weights
    std::vector<Bone> bones;  // Empty if it is rigid
    // Its skin was bound in another pose than an earlier one, so each bone places it differently.
    bool is_reposed = false;
};

struct Rig {
    // False if nothing is skinned or animated. Every node is then a joint, as it is in a file without meshes.
    bool moves = false;
    JointTable table;
    std::vector<Binding> bindings;
};

// Throws std::runtime_error if a skin is faulty.
Rig rig_of(const model::Model& model);

// Whether a clip ever takes the node from its rest pose. Exporters write keys for much that stays still.
bool is_moved(const model::Node& node, const model::Motion& motion);

}  // namespace kiln::processors::skeleton
