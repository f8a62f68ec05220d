// Works out tangents from the first UV set, by MikkTSpace's conventions.
#pragma once

#include "processors/mesh/geometry.hpp"

namespace kiln::processors::mesh {

// Keeps those that vertices have. A vertex on the edge of a mirrored UV island becomes two.
void add_tangents(Geometry& geometry);

}  // namespace kiln::processors::mesh
