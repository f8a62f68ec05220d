// Indexes a list of corners, and orders it for the GPU's vertex cache and memory fetches.
#pragma once

#include "processors/mesh/geometry.hpp"

namespace kiln::processors::mesh {

// Takes geometry with one vertex a corner and no indices. Parts keep their ranges.
void optimise(Geometry& geometry);

}  // namespace kiln::processors::mesh
