#include "processors/mesh/serialise.hpp"

#include "processors/mesh/quantise.hpp"
#include "processors/skeleton/joint_table.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <ranges>

namespace kiln::processors::mesh {
namespace {

using flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;

// Lets arrays of floats be cast to the schema's structures.
static_assert(std::endian::native == std::endian::little);

cooked::Bounds bounds_of(const std::vector<Vertex>& all, const auto& indices) {
    if (indices.empty()) return {};
    Triple lower = all[indices[0]].position;
    Triple upper = lower;
    for (const std::size_t index : indices) {
        const Vertex& vertex = all[index];
        for (std::size_t axis = 0; axis < 3; ++axis) {
            lower[axis] = std::min(lower[axis], vertex.position[axis]);
            upper[axis] = std::max(upper[axis], vertex.position[axis]);
        }
    }
    std::array<float, 3> centre{};
    for (std::size_t axis = 0; axis < 3; ++axis) centre[axis] = lower[axis] / 2 + upper[axis] / 2;

    double farthest = 0;
    for (const std::size_t index : indices) {
        const Vertex& vertex = all[index];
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

// An offset left null is left out of its table.
template <class Element>
auto stream(FlatBufferBuilder& builder, bool is_present, const std::vector<Vertex>& vertices,
            auto attribute) {
    using Stored = std::conditional_t<std::is_arithmetic_v<Element>, Element, const Element*>;
    if (!is_present) return Offset<flatbuffers::Vector<Stored>>();
    constexpr std::size_t size = sizeof(std::invoke(attribute, vertices[0]));
    Element* first = nullptr;
    const auto offset =
        builder.CreateUninitializedVectorOfStructs(vertices.size() * (size / sizeof(Element)), &first);
    auto* out = reinterpret_cast<std::byte*>(first);
    for (const Vertex& vertex : vertices)
        std::memcpy(std::exchange(out, out + size), &std::invoke(attribute, vertex), size);
    return Offset<flatbuffers::Vector<Stored>>(offset.o);
}

const char* optional(const std::string& text) {
    return text.empty() ? nullptr : text.c_str();
}

// Appends its levels of detail to the indices.
Offset<cooked::Part> write_part(FlatBufferBuilder& builder, Geometry& geometry, const Part& part) {
    const auto narrow = [](std::size_t number) { return static_cast<std::uint32_t>(number); };
    const cooked::Bounds bounds = bounds_of(geometry.vertices, geometry.indices_of(part));
    std::vector<cooked::MeshLod> lods;
    for (const Lod& lod : part.lods) {
        lods.emplace_back(narrow(geometry.indices.size()), narrow(lod.indices.size()), lod.error);
        geometry.indices.insert(geometry.indices.end(), lod.indices.begin(), lod.indices.end());
    }
    return cooked::CreatePartDirect(builder, static_cast<cooked::Topology>(part.corners),
                                    narrow(part.first_index), narrow(part.index_count),
                                    optional(part.material_name), optional(part.material), &bounds,
                                    lods.empty() ? nullptr : &lods);
}

// At least what the streams and indices will take.
std::size_t bulk_of(const Geometry& geometry) {
    std::size_t indices = geometry.indices.size();
    for (const Part& part : geometry.parts) {
        for (const Lod& lod : part.lods) indices += lod.indices.size();
    }
    const std::size_t vertex = 24U + (geometry.has_uvs[0] ? 8U : 0U) + (geometry.has_uvs[1] ? 8U : 0U) +
                               (geometry.has_colours ? 16U : 0U) + (geometry.has_tangents ? 16U : 0U) +
                               (geometry.inverse_binds.empty() ? 0U : 24U);
    return geometry.vertices.size() * vertex + indices * sizeof(std::uint32_t);
}

}  // namespace

void write_mesh(const sdk::BuildContext& context, std::string_view name, Geometry& geometry, bool quantise) {
    const std::size_t bulk = bulk_of(geometry);
    if (bulk > 2'000'000'000) context.fail("the cooked mesh would be over 2 GB: split the model");
    FlatBufferBuilder builder(bulk + 4096);
    const std::vector<Vertex>& vertices = geometry.vertices;
    const bool is_skinned = !geometry.inverse_binds.empty();
    const bool floats = !quantise;

    const auto quantised = quantise ? write_quantised(builder, geometry) : Offset<cooked::QuantisedStreams>();
    const auto uv = [](std::size_t set) {
        return [set](const Vertex& vertex) -> auto& { return vertex.uvs[set]; };
    };
    const auto positions = stream<cooked::Vec3>(builder, floats, vertices, &Vertex::position);
    const auto normals =
        stream<cooked::Vec3>(builder, floats && geometry.has_normals, vertices, &Vertex::normal);
    const auto tangents =
        stream<cooked::Tangent>(builder, floats && geometry.has_tangents, vertices, &Vertex::tangent);
    const auto uv0 = stream<cooked::Vec2>(builder, floats && geometry.has_uvs[0], vertices, uv(0));
    const auto uv1 = stream<cooked::Vec2>(builder, floats && geometry.has_uvs[1], vertices, uv(1));
    const auto colours =
        stream<cooked::Colour>(builder, floats && geometry.has_colours, vertices, &Vertex::colour);
    const auto weights = stream<float>(builder, floats && is_skinned, vertices, &Vertex::weights);
    const auto joints = stream<std::uint16_t>(builder, is_skinned, vertices, &Vertex::joints);

    std::vector<Offset<cooked::Part>> parts;
    parts.reserve(geometry.parts.size());
    for (const Part& part : geometry.parts) parts.push_back(write_part(builder, geometry, part));
    const auto part_list = builder.CreateVector(parts);

    Offset<flatbuffers::Vector<std::uint16_t>> indices16;
    Offset<flatbuffers::Vector<std::uint32_t>> indices32;
    if (vertices.size() <= std::numeric_limits<std::uint16_t>::max()) {
        indices16 =
            builder.CreateVectorScalarCast<std::uint16_t>(geometry.indices.data(), geometry.indices.size());
    } else {
        indices32 = builder.CreateVector(geometry.indices);
    }

    std::vector<cooked::JointMatrix> matrices;
    matrices.reserve(geometry.inverse_binds.size());
    for (const model::Matrix& matrix : geometry.inverse_binds)
        matrices.push_back(skeleton::to_cooked(matrix));
    const auto inverse_binds = is_skinned ? builder.CreateVectorOfStructs(matrices) : 0;
    const auto skeleton = geometry.skeleton.empty() ? 0 : builder.CreateString(geometry.skeleton);
    const auto clips = geometry.clips.empty() ? 0 : builder.CreateVectorOfStrings(geometry.clips);

    const cooked::Bounds bounds = bounds_of(vertices, std::views::iota(std::size_t{0}, vertices.size()));
    const auto version = static_cast<std::uint32_t>(cooked::MeshVersion::Current);
    cooked::FinishMeshBuffer(
        builder, cooked::CreateMesh(builder, version, &bounds, part_list, positions, normals, uv0, uv1,
                                    colours, indices16, indices32, tangents, joints, weights, inverse_binds,
                                    skeleton, clips, quantised));
    context.write(name, builder);
}

}  // namespace kiln::processors::mesh
