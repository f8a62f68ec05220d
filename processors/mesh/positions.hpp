// The positions-only variant: a mesh's shape, in an order that nothing but the shape decides.
#pragma once

#include "processors/mesh/geometry.hpp"

#include <kiln/context.hpp>

namespace kiln::processors::mesh {

// The positions and full-detail parts of a cooked mesh, which is the action's input.
Geometry read_cooked_shape(const sdk::Reader& context);

// Takes indexed geometry. Distinct positions are sorted, and so are the triangles, which form one part.
Geometry shape_of(const Geometry& geometry);

}  // namespace kiln::processors::mesh
