// Says what a BC7 block can hold, and packs it into bits.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>

namespace kiln::processors::texture::bc7 {

// Where the extra, lowest bit of an endpoint's channels comes from (the specification's P-bit).
enum class Parity {
    none,
    shared,  // One bit for both ends of a line
    each,
    odd,  // As `each`, but always 1, which is the only way to an alpha of 255
};

// How finely a line through colour space is stored.
struct Precision {
    unsigned channels = 0;
    unsigned endpoint_bits = 0;  // Without the parity bit
    unsigned index_bits = 0;
    Parity parity = Parity::none;

    constexpr unsigned total_bits() const { return endpoint_bits + (parity == Parity::none ? 0 : 1); }
};

// A mode, together with whatever else decides its precision.
struct Layout {
    unsigned mode = 0;
    unsigned subsets = 0;
    unsigned variant_bits = 0;  // Of the partition's number, or of the rotation in modes 4 and 5
    Precision colour;
    Precision scalar;  // Modes 4 and 5 give one channel a line of its own

    constexpr bool rotates() const { return scalar.channels != 0; }
};

enum LayoutId : std::uint8_t {
    mode0,
    mode1,
    mode2,
    mode3,
    mode4_fine_scalar,
    mode4_fine_colour,
    mode5,
    mode6,
    mode6_opaque,
    mode7,
};

inline constexpr std::array<Layout, 10> layouts{{
    {0, 3, 4, {3, 4, 3, Parity::each}},
    {1, 2, 6, {3, 6, 3, Parity::shared}},
    {2, 3, 6, {3, 5, 2}},
    {3, 2, 6, {3, 7, 2, Parity::each}},
    {4, 1, 2, {3, 5, 2}, {1, 6, 3}},
    {4, 1, 2, {3, 5, 3}, {1, 6, 2}},
    {5, 1, 2, {3, 7, 2}, {1, 8, 2}},
    {6, 1, 0, {4, 7, 4, Parity::each}},
    {6, 1, 0, {3, 7, 4, Parity::odd}},
    {7, 2, 6, {4, 5, 2, Parity::each}},
}};

// The channel that a rotation swaps with alpha, and so gives the scalar line.
constexpr unsigned rotated_channel(unsigned rotation) {
    return (rotation + 3) % 4;
}

struct Line {
    std::array<std::uint32_t, 2> ends{};  // As a decoder widens them: a byte a channel, the first lowest
    std::uint64_t indices = 0;            // Four bits a pixel; those outside the line's subset mean nothing
};

struct Encoding {
    LayoutId layout = mode5;
    std::uint8_t variant = 0;
    std::array<Line, 3> lines;  // One a subset, or the colour line and then the scalar line
};

// Red is the lowest byte.
inline std::uint32_t pixel_at(const std::uint8_t* pixels, std::size_t index) {
    std::uint32_t rgba = 0;
    std::memcpy(&rgba, pixels + 4 * index, sizeof rgba);
    return rgba;
}

// Exact for every colour.
Encoding solid_encoding(std::uint32_t rgba);

void pack(const Encoding& encoding, std::uint8_t* block);

}  // namespace kiln::processors::texture::bc7
