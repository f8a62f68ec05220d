// Writes geometry in the format of mesh.fbs.
#pragma once

#include "processors/mesh/geometry.hpp"

#include <kiln/context.hpp>

namespace kiln::processors::mesh {

// Uses up the geometry.
void write_mesh(const sdk::BuildContext& context, std::string_view name, Geometry& geometry, bool quantise);

}  // namespace kiln::processors::mesh
