#include "processors/mesh/serialise.hpp"

#include "processors/mesh/mesh_generated.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace kiln::processors::mesh {
namespace {

using flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;

// Lets arrays of floats be cast to the schema's structures.
static_assert(std::endian::native == std::endian::little);

cooked::Bounds bounds_of(const std::vector<Vertex>& vertices) {
    if (vertices.empty()) return {};
    std::array<float, 3> lower = vertices[0].position;
    std::array<float, 3> upper = lower;
    for (const Vertex& vertex : vertices) {
        for (std::size_t axis = 0; axis < 3; ++axis) {
            lower[axis] = std::min(lower[axis], vertex.position[axis]);
            upper[axis] = std::max(upper[axis], vertex.position[axis]);
        }
    }
    std::array<float, 3> centre{};
    for (std::size_t axis = 0; axis < 3; ++axis) centre[axis] = lower[axis] / 2 + upper[axis] / 2;

    double farthest = 0;
    for (const Vertex& vertex : vertices) {
        double square = 0;
        for (std::size_t axis = 0; axis < 3; ++axis) {
            const double offset = double{vertex.position[axis]} - centre[axis];
            square += offset * offset;
        }
        farthest = std::max(farthest, square);
    }
    const double exact = std::sqrt(farthest);
    auto radius = static_cast<float>(exact);
    if (radius < exact) radius = std::nextafter(radius, std::numeric_limits<float>::infinity());
    return {std::bit_cast<cooked::Vec3>(lower), std::bit_cast<cooked::Vec3>(upper),
            std::bit_cast<cooked::Vec3>(centre), radius};
}

template <class Element>
auto stream(FlatBufferBuilder& builder, const std::vector<Vertex>& vertices, auto attribute) {
    Element* out = nullptr;
    const auto offset = builder.CreateUninitializedVectorOfStructs(vertices.size(), &out);
    for (const Vertex& vertex : vertices) *out++ = std::bit_cast<Element>(std::invoke(attribute, vertex));
    return offset;
}

Offset<cooked::Part> write_part(FlatBufferBuilder& builder, const Part& part) {
    const auto optional = [](const std::string& text) { return text.empty() ? nullptr : text.c_str(); };
    return cooked::CreatePartDirect(
        builder, static_cast<cooked::Topology>(part.corners), static_cast<std::uint32_t>(part.first_index),
        static_cast<std::uint32_t>(part.index_count), optional(part.material_name), optional(part.material));
}

}  // namespace

flatbuffers::DetachedBuffer serialise(const Geometry& geometry) {
    FlatBufferBuilder builder;
    const std::vector<Vertex>& vertices = geometry.vertices;

    // Offsets left null are left out of the table.
    Offset<flatbuffers::Vector<std::uint16_t>> indices16;
    Offset<flatbuffers::Vector<std::uint32_t>> indices32;
    if (vertices.size() <= std::numeric_limits<std::uint16_t>::max()) {
        indices16 =
            builder.CreateVectorScalarCast<std::uint16_t>(geometry.indices.data(), geometry.indices.size());
    } else {
        indices32 = builder.CreateVector(geometry.indices);
    }
    Offset<flatbuffers::Vector<const cooked::Colour*>> colours;
    if (geometry.has_colours) colours = stream<cooked::Colour>(builder, vertices, &Vertex::colour);
    std::array<Offset<flatbuffers::Vector<const cooked::Vec2*>>, 2> uvs;
    for (std::size_t set = 0; set < uvs.size(); ++set) {
        if (!geometry.has_uvs[set]) continue;
        uvs[set] =
            stream<cooked::Vec2>(builder, vertices, [&](const Vertex& vertex) { return vertex.uvs[set]; });
    }
    Offset<flatbuffers::Vector<const cooked::Vec3*>> normals;
    if (geometry.has_normals) normals = stream<cooked::Vec3>(builder, vertices, &Vertex::normal);
    const auto positions = stream<cooked::Vec3>(builder, vertices, &Vertex::position);

    std::vector<Offset<cooked::Part>> parts;
    parts.reserve(geometry.parts.size());
    for (const Part& part : geometry.parts) parts.push_back(write_part(builder, part));
    const auto part_list = builder.CreateVector(parts);

    const cooked::Bounds bounds = bounds_of(vertices);
    const auto version = static_cast<std::uint32_t>(cooked::MeshVersion::Current);
    cooked::FinishMeshBuffer(
        builder, cooked::CreateMesh(builder, version, &bounds, part_list, positions, normals, uvs[0], uvs[1],
                                    colours, indices16, indices32));
    return builder.Release();
}

}  // namespace kiln::processors::mesh
