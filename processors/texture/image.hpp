// Pictures in memory, as decoders produce them.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <variant>

namespace kiln::processors::texture {

// Red, green, blue and alpha; colour is not premultiplied.
using Pixel = std::array<std::uint8_t, 4>;
using DeepPixel = std::array<std::uint16_t, 4>;

// Linear light: each mantissa times 2^(exponent - 136).
struct HdrPixel {
    std::array<std::uint8_t, 3> mantissas;
    std::uint8_t exponent;
};

// The most that Direct3D and common Vulkan drivers load.
inline constexpr std::uint32_t largest_side = 16384;

struct Size {
    std::uint32_t width = 0;
    std::uint32_t height = 0;

    std::size_t area() const { return std::size_t{width} * height; }
    bool operator==(const Size&) const = default;
};

// Starts uninitialised, so that a header that lies about its size costs no memory.
template <class T>
class Raster {
    std::unique_ptr<T[]> storage_;

public:
    explicit Raster(Size extent)
        : storage_(std::make_unique_for_overwrite<T[]>(extent.area())),
          size(extent),
          pixels(storage_.get(), extent.area()) {}

    std::span<T> row(std::size_t y) const { return pixels.subspan(y * size.width, size.width); }

    Size size;
    std::span<T> pixels;  // Top row first
};

using Image = Raster<Pixel>;
using DeepImage = Raster<DeepPixel>;
using HdrImage = Raster<HdrPixel>;

// A picture at the precision of its file.
using Source = std::variant<Image, DeepImage, HdrImage>;

}  // namespace kiln::processors::texture
