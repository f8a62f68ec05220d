#include "processors/mesh/positions.hpp"

#include "processors/mesh/mesh_generated.h"
#include "processors/mesh/quantise.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace kiln::processors::mesh {
namespace {

using Triangle = std::array<std::uint32_t, 3>;

bool is_sound(const Geometry& geometry) {
    const auto is_finite = [](const Vertex& vertex) {
        return std::ranges::all_of(vertex.position, [](float value) { return std::isfinite(value); });
    };
    const auto is_vertex = [&](std::uint32_t index) { return index < geometry.vertices.size(); };
    const auto is_range = [&](const Part& part) {
        return part.first_index + part.index_count <= geometry.indices.size() &&
               (part.corners != 3 || part.index_count % 3 == 0);
    };
    return std::ranges::all_of(geometry.vertices, is_finite) &&
           std::ranges::all_of(geometry.indices, is_vertex) && std::ranges::all_of(geometry.parts, is_range);
}

// Starts at the corner that gives the least triangle, and keeps the winding.
Triangle least_rotation(const Triangle& corners) {
    const auto [a, b, c] = corners;
    return std::min({Triangle{a, b, c}, Triangle{b, c, a}, Triangle{c, a, b}});
}

}  // namespace

Geometry read_cooked_shape(const sdk::Reader& context) {
    const std::string bytes = context.read(context.input());
    flatbuffers::Verifier verifier(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
    if (!cooked::VerifyMeshBuffer(verifier)) context.fail("not a cooked mesh");
    const cooked::Mesh& mesh = *cooked::GetMesh(bytes.data());
    if (mesh.version() != static_cast<std::uint32_t>(cooked::MeshVersion::Current)) {
        context.fail("the mesh was cooked in another version of the format");
    }

    Geometry geometry;
    if (const cooked::QuantisedStreams* streams = mesh.quantised()) {
        const Grid<3> grid{std::bit_cast<Triple>(*streams->position_offset()),
                           std::bit_cast<Triple>(*streams->position_step())};
        const flatbuffers::Vector<std::uint16_t>& stored = *streams->positions();
        for (unsigned i = 0; i + 4 <= stored.size(); i += 4)
            geometry.vertices.push_back(
                {.position = grid.value_of({stored[i], stored[i + 1], stored[i + 2]})});
    } else if (mesh.positions() != nullptr) {
        for (const cooked::Vec3* position : *mesh.positions())
            geometry.vertices.push_back({.position = std::bit_cast<Triple>(*position)});
    }
    if (const auto* indices = mesh.indices16()) geometry.indices.assign(indices->begin(), indices->end());
    if (const auto* indices = mesh.indices32()) geometry.indices.assign(indices->begin(), indices->end());
    for (const cooked::Part* part : *mesh.parts()) {
        geometry.parts.push_back({.corners = static_cast<unsigned>(part->topology()),
                                  .first_index = part->first_index(),
                                  .index_count = part->index_count()});
    }
    if (!is_sound(geometry)) context.fail("the cooked mesh is damaged");
    return geometry;
}

Geometry shape_of(const Geometry& geometry) {
    std::vector<std::pair<Triple, std::uint32_t>> sorted;
    sorted.reserve(geometry.vertices.size());
    for (const Vertex& vertex : geometry.vertices) sorted.emplace_back(vertex.position, sorted.size());
    std::ranges::sort(sorted);

    Geometry shape{.has_normals = false};
    std::vector<std::uint32_t> renumbered(sorted.size());
    for (const auto& [position, index] : sorted) {
        if (shape.vertices.empty() || shape.vertices.back().position != position)
            shape.vertices.push_back({.position = position});
        renumbered[index] = static_cast<std::uint32_t>(shape.vertices.size() - 1);
    }

    std::vector<Triangle> triangles;
    for (const Part& part : geometry.parts) {
        if (part.corners != 3) continue;
        for (std::size_t first = part.first_index; first < part.first_index + part.index_count; first += 3) {
            const auto corner = [&](std::size_t at) { return renumbered[geometry.indices[first + at]]; };
            triangles.push_back(least_rotation({corner(0), corner(1), corner(2)}));
        }
    }
    std::ranges::sort(triangles);
    for (const Triangle& triangle : triangles)
        shape.indices.insert(shape.indices.end(), triangle.begin(), triangle.end());
    if (!triangles.empty()) shape.parts.push_back({.index_count = shape.indices.size()});
    return shape;
}

}  // namespace kiln::processors::mesh
