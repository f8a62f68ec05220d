// Converts pixels to the floating-point values that can be averaged, and back to what a texture stores.
#pragma once

#include "processors/texture/image.hpp"

#include <functional>

namespace kiln::processors::texture {

// Linear colour times its weight, or a normal; then alpha. Levels are made from these, so rounding to
// eight bits does not add up down the chain.
using Sample = float __attribute__((vector_size(16)));

inline constexpr float largest_half = 65504;

// What an image's channels stand for.
struct Meaning {
    bool srgb = false;
    // Whether a pixel's colour counts in proportion to its alpha, so that hidden colour does not bleed.
    bool weighted = false;
    bool normals = false;
    bool flip_green = false;
    bool pack_normals = false;
    float ceiling = 1;  // Brighter HDR values are cut to this
};

// A level, given a row at a time because the largest would be too big to hold as samples.
struct SampleRows {
    Size size;
    // Thread-safe. May use `scratch`, which is as long as a row, and return that.
    std::function<std::span<const Sample>(std::size_t y, std::span<Sample> scratch)> read;
};

// These refer to their first argument.
SampleRows rows_of(const Source& source, Meaning meaning);
SampleRows rows_of(const Raster<Sample>& level);

// Gives the four values to store, still linear. `samples` and `values` may be the same.
void resolve(std::span<const Sample> samples, Meaning meaning, std::span<Sample> values);

void store_bytes(std::span<const Sample> values, bool srgb, std::span<Pixel> out);
void store_halves(std::span<const Sample> values, std::span<std::uint8_t> out);

float brightest(const HdrImage& image);

}  // namespace kiln::processors::texture
