// Draws a glyph's signed distance field, measured to its edges rather than to a raster of them.
#pragma once

#include "processors/font/outline.hpp"

#include <cstddef>
#include <cstdint>
#include <span>

namespace kiln::processors::font {

// Whole texels from the pen, with Y down.
struct Box {
    int left = 0;
    int top = 0;
    int width = 0;
    int height = 0;
};

// Holds all within `spread` of the outline. Empty if the outline is.
Box box_around(const Outline& outline, int spread);

// Fills `box.height` rows of `texels`, which start `stride` apart. font.fbs has the encoding.
void draw_distances(Outline outline, Box box, int spread, std::span<std::uint8_t> texels, std::size_t stride);

}  // namespace kiln::processors::font
