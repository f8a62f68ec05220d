// Bakes a scene's node hierarchy into one list of corners, grouped by material.
#pragma once

#include "processors/mesh/geometry.hpp"

#include <assimp/scene.h>

namespace kiln::processors::mesh {

// `placement` applies above the root node. Throws std::runtime_error if the geometry is faulty.
Geometry flatten(const aiScene& scene, const aiMatrix4x4& placement);

}  // namespace kiln::processors::mesh
