// A picture in memory, as every decoder produces it and every encoder takes it.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace kiln::processors::texture {

// Red, green, blue and alpha; colour is not premultiplied.
using Pixel = std::array<std::uint8_t, 4>;

struct Size {
    std::uint32_t width = 0;
    std::uint32_t height = 0;

    std::size_t area() const { return std::size_t{width} * height; }
};

struct Image {
    explicit Image(Size extent) : size(extent), pixels(extent.area()) {}

    Pixel* row(std::size_t y) { return &pixels[y * size.width]; }
    const Pixel* row(std::size_t y) const { return &pixels[y * size.width]; }

    Size size;
    std::vector<Pixel> pixels;  // Top row first
};

}  // namespace kiln::processors::texture
