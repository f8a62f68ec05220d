// Bakes a model's meshes into one list of vertices, with indices grouped by material.
#pragma once

#include "processors/mesh/geometry.hpp"
#include "processors/skeleton/rig.hpp"

namespace kiln::processors::mesh {

struct FlattenOptions {
    bool tangents = true;
    bool skinning = true;
    std::size_t triangle_limit = max_triangles;
};

// Only the source's own tangents are there.
Geometry flatten(const sdk::Context& context, const model::Model& model, const skeleton::Rig& rig,
                 const FlattenOptions& options);

}  // namespace kiln::processors::mesh
