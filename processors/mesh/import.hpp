// Reads the action's input through assimp.
#pragma once

#include "processors/mesh/geometry.hpp"

#include <kiln/context.hpp>

namespace kiln::processors::mesh {

// The result has no indices yet: each vertex is one corner. assimp's log is global, so a process
// may run only one import at a time.
Geometry import_model(const sdk::Reader& context, float scale);

}  // namespace kiln::processors::mesh
