#include "processors/mesh/tangents.hpp"

#include <meshoptimizer.h>

#include <algorithm>
#include <numbers>

namespace kiln::processors::mesh {
namespace {

using model::Vector;

// Within 7e-5 radians (Abramowitz and Stegun, 4.4.45). The C library's differs between CPUs.
double arc_cosine(double cosine) {
    const double x = std::min(std::abs(cosine), 1.0);
    const double angle = std::sqrt(1 - x) * (1.5707288 + x * (-0.2121144 + x * (0.0742610 - x * 0.0187293)));
    return cosine < 0 ? std::numbers::pi - angle : angle;
}

Vector across(const Vector& normal, const Vector& direction) {
    return direction - normal * (normal * direction);
}

// Vertices that differ only in colour, weights or the second UV set get one tangent.
std::vector<std::uint32_t> groups_of(const std::vector<Vertex>& vertices) {
    struct Key {
        Triple position;
        Triple normal;
        std::array<float, 2> uv;
    };
    std::vector<Key> keys;
    keys.reserve(vertices.size());
    for (const Vertex& vertex : vertices) keys.push_back({vertex.position, vertex.normal, vertex.uvs[0]});
    std::vector<std::uint32_t> groups(keys.size());
    meshopt_generateVertexRemap(groups.data(), nullptr, keys.size(), keys.data(), keys.size(), sizeof(Key));
    return groups;
}

enum Side : std::uint8_t { upright, mirrored, either };

// Adds the triangle's tangent to the sums of its corners, each by its angle.
Side add_triangle(const std::array<const Vertex*, 3>& corners,
                  const std::array<std::array<Vector, 2>*, 3>& sums) {
    const auto edge = [&](std::size_t from, std::size_t to) {
        return widened(corners[to % 3]->position) - widened(corners[from]->position);
    };
    const auto u = [&](std::size_t to) { return double{corners[to]->uvs[0][0]} - corners[0]->uvs[0][0]; };
    const auto up = [&](std::size_t to) { return double{corners[0]->uvs[0][1]} - corners[to]->uvs[0][1]; };
    const double area = u(1) * up(2) - u(2) * up(1);
    if (area == 0) return either;
    const Side side = area > 0 ? upright : mirrored;
    const Vector along_u = (edge(0, 1) * up(2) - edge(0, 2) * up(1)) * (area > 0 ? 1.0 : -1.0);
    for (std::size_t at = 0; at < 3; ++at) {
        const Vector normal = widened(corners[at]->normal);
        const Vector tangent = across(normal, along_u);
        const Vector next = across(normal, edge(at, at + 1));
        const Vector previous = across(normal, edge(at, at + 2));
        const double lengths = std::sqrt(next.SquareLength() * previous.SquareLength());
        const double length = tangent.Length();
        if (lengths > 0 && length > 0)
            (*sums[at])[side] += tangent * (arc_cosine(next * previous / lengths) / length);
    }
    return side;
}

std::array<float, 4> tangent_of(const Vertex& vertex, const Vector& sum, Side side) {
    const Vector normal = widened(vertex.normal);
    // Where the UVs give no direction, any across the normal will do.
    const Vector spare = std::abs(normal.x) < 0.9 ? Vector(1, 0, 0) : Vector(0, 1, 0);
    const Triple tangent = unit(across(normal, sum.SquareLength() > 1e-18 ? sum : spare));
    return {tangent[0], tangent[1], tangent[2], side == mirrored ? -1.0F : 1.0F};
}

}  // namespace

void add_tangents(Geometry& geometry) {
    std::vector<Vertex>& vertices = geometry.vertices;
    geometry.has_tangents = true;
    const auto is_known = [](const Vertex& vertex) { return vertex.tangent[3] != 0; };
    if (std::ranges::all_of(vertices, is_known)) return;

    const std::vector<std::uint32_t> groups = groups_of(vertices);
    std::vector<std::array<Vector, 2>> sums(vertices.size());  // By group and side
    std::vector<Side> sides(geometry.indices.size(), either);
    for (const Part& part : geometry.parts) {
        if (part.corners != 3) continue;
        for (std::size_t first = part.first_index; first < part.first_index + part.index_count; first += 3) {
            const std::uint32_t* at = &geometry.indices[first];
            std::fill_n(&sides[first], 3,
                        add_triangle({&vertices[at[0]], &vertices[at[1]], &vertices[at[2]]},
                                     {&sums[groups[at[0]]], &sums[groups[at[1]]], &sums[groups[at[2]]]}));
        }
    }

    // A vertex keeps the side that reaches it first, and a copy takes the other.
    constexpr std::uint32_t none = UINT32_MAX;
    std::vector<std::array<std::uint32_t, 2>> by_side(vertices.size(), {none, none});
    for (std::uint32_t index = 0; index < by_side.size(); ++index) {
        if (is_known(vertices[index])) by_side[index] = {index, index};
    }
    for (std::size_t corner = 0; corner < sides.size(); ++corner) {
        std::uint32_t& index = geometry.indices[corner];
        const std::array<Vector, 2>& sum = sums[groups[index]];
        Side side = sides[corner];
        if (side == either) side = sum[upright] == Vector() && sum[mirrored] != Vector() ? mirrored : upright;
        std::uint32_t& chosen = by_side[index][side];
        if (chosen == none) {
            chosen = is_known(vertices[index]) ? static_cast<std::uint32_t>(vertices.size()) : index;
            if (chosen != index) vertices.push_back(vertices[index]);
            vertices[chosen].tangent = tangent_of(vertices[chosen], sum[side], side);
        }
        index = chosen;
    }
}

}  // namespace kiln::processors::mesh
