// Makes levels of detail, and orders all for the GPU's vertex cache and memory fetches.
#pragma once

#include "processors/mesh/geometry.hpp"

#include <kiln/context.hpp>

namespace kiln::processors::mesh {

struct LodOptions {
    unsigned count = 0;
    double ratio = 0.5;
    float error = 0.05F;  // As a share of the mesh's longest side
};

// Parts keep their ranges.
void optimise(const sdk::Context& context, Geometry& geometry, const LodOptions& lods);

}  // namespace kiln::processors::mesh
