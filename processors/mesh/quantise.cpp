#include "processors/mesh/quantise.hpp"

#include <algorithm>
#include <bit>

namespace kiln::processors::mesh {
namespace {

using flatbuffers::FlatBufferBuilder;

template <class Number>
using Stream = flatbuffers::Offset<flatbuffers::Vector<Number>>;

// `pack` gives an array for each vertex.
template <class Pack>
auto stream(FlatBufferBuilder& builder, std::vector<Vertex>& vertices, Pack pack) {
    using Packed = std::invoke_result_t<Pack, Vertex&>;
    typename Packed::value_type* out = nullptr;
    const auto offset = builder.CreateUninitializedVector(vertices.size() * std::tuple_size_v<Packed>, &out);
    for (Vertex& vertex : vertices) out = std::ranges::copy(pack(vertex), out).out;
    return offset;
}

template <std::size_t Width>
Grid<Width> grid_over(const std::vector<Vertex>& vertices, auto attribute) {
    Grid<Width> grid;
    for (std::size_t i = 0; i < Width && !vertices.empty(); ++i) {
        const auto number = [&](const Vertex& vertex) { return std::invoke(attribute, vertex)[i]; };
        const auto [lowest, highest] = std::ranges::minmax_element(vertices, {}, number);
        grid.offset[i] = number(*lowest);
        grid.step[i] = static_cast<float>((double{number(*highest)} - number(*lowest)) / UINT16_MAX);
    }
    return grid;
}

template <std::size_t Width>
std::array<std::uint16_t, Width> nearest(const Grid<Width>& grid, const std::array<float, Width>& value) {
    std::array<std::uint16_t, Width> stored{};
    for (std::size_t i = 0; i < Width; ++i) {
        const double steps = grid.step[i] > 0 ? (double{value[i]} - grid.offset[i]) / grid.step[i] : 0;
        stored[i] = static_cast<std::uint16_t>(std::min<long>(std::lround(steps), UINT16_MAX));
    }
    return stored;
}

std::array<std::uint32_t, 1> ten_bits(float x, float y, float z, float w) {
    const auto field = [](float value) {
        return static_cast<std::uint32_t>(std::lround(value * 511)) & 1023;
    };
    return {field(x) | field(y) << 10 | field(z) << 20 | static_cast<std::uint32_t>(std::lround(w)) << 30};
}

std::array<std::uint8_t, 4> eight_bits(const std::array<float, 4>& values) {
    std::array<std::uint8_t, 4> stored{};
    for (std::size_t i = 0; i < stored.size(); ++i)
        stored[i] = static_cast<std::uint8_t>(std::lround(std::clamp(values[i], 0.0F, 1.0F) * 255));
    return stored;
}

// The heaviest takes up the rounding.
std::array<std::uint8_t, 4> weights_of(const Vertex& vertex) {
    std::array<std::uint8_t, 4> stored = eight_bits(vertex.weights);
    stored[0] = static_cast<std::uint8_t>(255 - stored[1] - stored[2] - stored[3]);
    return stored;
}

}  // namespace

flatbuffers::Offset<cooked::QuantisedStreams> write_quantised(FlatBufferBuilder& builder,
                                                              Geometry& geometry) {
    std::vector<Vertex>& vertices = geometry.vertices;
    const Grid<3> grid = grid_over<3>(vertices, &Vertex::position);
    const Stream<std::uint16_t> positions = stream(builder, vertices, [&](Vertex& vertex) {
        const std::array<std::uint16_t, 3> stored = nearest(grid, vertex.position);
        vertex.position = grid.value_of(stored);
        return std::array<std::uint16_t, 4>{stored[0], stored[1], stored[2], 0};
    });
    const Stream<std::uint32_t> normals = stream(builder, vertices, [](const Vertex& vertex) {
        return ten_bits(vertex.normal[0], vertex.normal[1], vertex.normal[2], 0);
    });
    Stream<std::uint32_t> tangents;
    if (geometry.has_tangents)
        tangents = stream(builder, vertices,
                          [](const Vertex& vertex) { return std::apply(ten_bits, vertex.tangent); });
    Stream<std::uint8_t> colours;
    if (geometry.has_colours)
        colours = stream(builder, vertices, [](const Vertex& vertex) { return eight_bits(vertex.colour); });
    Stream<std::uint8_t> weights;
    if (!geometry.inverse_binds.empty()) weights = stream(builder, vertices, weights_of);

    std::array<Stream<std::uint16_t>, 2> uvs;
    std::array<cooked::Vec2, 2> uv_offsets;
    std::array<cooked::Vec2, 2> uv_steps;
    for (std::size_t set = 0; set < uvs.size(); ++set) {
        if (!geometry.has_uvs[set]) continue;
        const Grid<2> uv_grid = grid_over<2>(vertices, [&](const Vertex& vertex) { return vertex.uvs[set]; });
        uvs[set] = stream(builder, vertices,
                          [&](const Vertex& vertex) { return nearest(uv_grid, vertex.uvs[set]); });
        uv_offsets[set] = std::bit_cast<cooked::Vec2>(uv_grid.offset);
        uv_steps[set] = std::bit_cast<cooked::Vec2>(uv_grid.step);
    }
    const auto offset = std::bit_cast<cooked::Vec3>(grid.offset);
    const auto step = std::bit_cast<cooked::Vec3>(grid.step);
    return cooked::CreateQuantisedStreams(builder, positions, &offset, &step, normals, tangents, uvs[0],
                                          &uv_offsets[0], &uv_steps[0], uvs[1], &uv_offsets[1], &uv_steps[1],
                                          colours, weights);
}

}  // namespace kiln::processors::mesh
