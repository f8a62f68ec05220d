#include "processors/mesh/optimise.hpp"

#include <meshoptimizer.h>

namespace kiln::processors::mesh {

void optimise(Geometry& geometry) {
    std::vector<Vertex>& vertices = geometry.vertices;
    std::vector<std::uint32_t>& indices = geometry.indices;
    const std::size_t corners = vertices.size();
    if (corners == 0) return;

    // The table that maps corners to distinct vertices is itself the index list.
    indices.resize(corners);
    std::vector<Vertex> distinct(meshopt_generateVertexRemap(indices.data(), nullptr, corners,
                                                             vertices.data(), corners, sizeof(Vertex)));
    meshopt_remapVertexBuffer(distinct.data(), vertices.data(), corners, sizeof(Vertex), indices.data());

    for (const Part& part : geometry.parts) {
        if (part.corners != 3) continue;
        std::uint32_t* range = &indices[part.first_index];
        meshopt_optimizeVertexCache(range, range, part.index_count, distinct.size());
    }

    // meshoptimizer insists on whole triangles here, though it only renumbers.
    indices.resize((corners + 2) / 3 * 3);
    vertices = std::vector<Vertex>(distinct.size());
    meshopt_optimizeVertexFetch(vertices.data(), indices.data(), indices.size(), distinct.data(),
                                distinct.size(), sizeof(Vertex));
    indices.resize(corners);
}

}  // namespace kiln::processors::mesh
