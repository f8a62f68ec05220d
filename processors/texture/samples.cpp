#include "processors/texture/samples.hpp"

#include "processors/texture/srgb.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <vector>

namespace kiln::processors::texture {
namespace {

using Bits = std::int32_t __attribute__((vector_size(16)));

Sample widen(HdrPixel pixel) {
    // 2^(exponent - 136). Anything too small for a float is far too small for a half.
    const float scale = std::bit_cast<float>(std::max(pixel.exponent - 9, 0) << 23);
    const auto [red, green, blue] = pixel.mantissas;
    return Sample{static_cast<float>(red), static_cast<float>(green), static_cast<float>(blue), 1} *
           Sample{scale, scale, scale, 1};
}

void widen(std::span<const HdrPixel> pixels, Meaning meaning, std::span<Sample> out) {
    for (std::size_t x = 0; x < out.size(); ++x) {
        const Sample light = widen(pixels[x]);
        out[x] = light < meaning.ceiling ? light : meaning.ceiling;
    }
}

void widen(std::span<const Pixel> pixels, Meaning meaning, std::span<Sample> out) {
    const Transfer& colour = meaning.srgb ? srgb_transfer : linear_transfer;
    for (std::size_t x = 0; x < out.size(); ++x) {
        const auto [red, green, blue, alpha] = pixels[x];
        out[x] = Sample{colour.decode(red), colour.decode(green), colour.decode(blue),
                        linear_transfer.decode(alpha)};
    }
}

const std::vector<float>& deep_srgb_table() {
    static const std::vector<float> table = [] {
        std::vector<float> linear;
        for (int value = 0; value <= 65535; ++value)
            linear.push_back(static_cast<float>(srgb_to_linear(value / 65535.0)));
        return linear;
    }();
    return table;
}

void widen(std::span<const DeepPixel> pixels, Meaning meaning, std::span<Sample> out) {
    const float* const table = meaning.srgb ? deep_srgb_table().data() : nullptr;
    const auto linear = [](std::uint16_t value) { return static_cast<float>(value) / 65535; };
    const auto colour = [&](std::uint16_t value) { return table != nullptr ? table[value] : linear(value); };
    for (std::size_t x = 0; x < out.size(); ++x) {
        const auto [red, green, blue, alpha] = pixels[x];
        out[x] = Sample{colour(red), colour(green), colour(blue), linear(alpha)};
    }
}

// Keeps alpha. Normals that cancel out face straight up.
Sample normalised(Sample vector) {
    const Sample squares = vector * vector;
    const float length = std::sqrt(squares[0] + squares[1] + squares[2]);
    return length > 1e-6F ? vector / Sample{length, length, length, 1} : Sample{0, 0, 1, vector[3]};
}

// A map made for a two-channel format fills blue with black, white or grey.
template <class T>
bool lacks_z(const Raster<T>& image) {
    if constexpr (std::is_same_v<T, HdrPixel>) {
        return std::ranges::all_of(
            image.pixels, [&](HdrPixel pixel) { return widen(pixel)[2] == widen(image.pixels[0])[2]; });
    } else {
        return std::ranges::all_of(image.pixels,
                                   [&](const T& pixel) { return pixel[2] == image.pixels[0][2]; });
    }
}

void to_normals(std::span<Sample> row, bool flip_green, bool derive_z) {
    const float up = flip_green ? -1 : 1;
    for (Sample& sample : row) {
        Sample vector = sample * Sample{2, 2 * up, 2, 1} - Sample{1, up, 1, 0};
        if (derive_z)
            vector[2] = std::sqrt(std::max(1 - vector[0] * vector[0] - vector[1] * vector[1], 0.0F));
        sample = normalised(vector);
    }
}

// Never quite zero, so that a wholly transparent area keeps its own average colour.
Sample weight_of(Sample sample) {
    const float weight = sample[3] + 1e-12F;
    return Sample{weight, weight, weight, 1};
}

}  // namespace

SampleRows rows_of(const Source& source, Meaning meaning) {
    const auto rows = [meaning](const auto& image) -> SampleRows {
        const bool derive_z = meaning.normals && lacks_z(image);
        return {image.size, [&image, meaning, derive_z](std::size_t y, std::span<Sample> row) {
                    widen(image.row(y), meaning, row);
                    if (meaning.normals) to_normals(row, meaning.flip_green, derive_z);
                    if (meaning.weighted) {
                        for (Sample& sample : row) sample *= weight_of(sample);
                    }
                    return row;
                }};
    };
    return std::visit(rows, source);
}

SampleRows rows_of(const Raster<Sample>& level) {
    return {level.size, [&level](std::size_t y, std::span<Sample>) { return level.row(y); }};
}

void resolve(std::span<const Sample> samples, Meaning meaning, std::span<Sample> values) {
    for (std::size_t x = 0; x < samples.size(); ++x) {
        Sample value = samples[x];
        if (meaning.weighted) value /= weight_of(value);
        if (meaning.normals) {
            value = normalised(value) * Sample{0.5F, 0.5F, 0.5F, 1} + Sample{0.5F, 0.5F, 0.5F, 0};
            if (meaning.pack_normals) value = Sample{value[1], value[1], value[1], value[0]};
        }
        values[x] = value;
    }
}

void store_bytes(std::span<const Sample> values, bool srgb, std::span<Pixel> out) {
    const Transfer& colour = srgb ? srgb_transfer : linear_transfer;
    for (std::size_t x = 0; x < values.size(); ++x) {
        const Sample value = values[x] < 1 ? values[x] : 1;
        const Bits bucket = __builtin_convertvector(value * static_cast<float>(Transfer::buckets), Bits);
        out[x] = {colour.encode(value[0], bucket[0]), colour.encode(value[1], bucket[1]),
                  colour.encode(value[2], bucket[2]), linear_transfer.encode(value[3], bucket[3])};
    }
}

// Rounds to the nearest half, and ties to the even one. No value is negative or too large.
void store_halves(std::span<const Sample> values, std::span<std::uint8_t> out) {
    using Halves = std::uint16_t __attribute__((vector_size(8)));
    static_assert(std::endian::native == std::endian::little);
    for (std::size_t x = 0; x < values.size(); ++x) {
        const auto bits = std::bit_cast<Bits>(values[x]);
        const Bits normal = (bits - ((127 - 15) << 23) + 0xFFF + (bits >> 13 & 1)) >> 13;
        // Floats from 0.5 up are spaced as subnormal halves are, so the addition does the rounding.
        const Bits subnormal = std::bit_cast<Bits>(values[x] + 0.5F) - std::bit_cast<std::int32_t>(0.5F);
        const Halves halves = __builtin_convertvector(values[x] < 0x1p-14F ? subnormal : normal, Halves);
        std::memcpy(&out[x * sizeof(Halves)], &halves, sizeof(Halves));
    }
}

float brightest(const HdrImage& image) {
    Sample most{};
    for (const HdrPixel pixel : image.pixels) {
        const Sample light = widen(pixel);
        most = light > most ? light : most;
    }
    return std::max({most[0], most[1], most[2]});
}

}  // namespace kiln::processors::texture
