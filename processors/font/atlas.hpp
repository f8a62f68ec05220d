// Packs glyphs' distance fields into one image, and makes its mip levels.
#pragma once

#include "processors/font/characters.hpp"
#include "processors/font/font_generated.h"

#include <span>
#include <vector>

namespace kiln::processors::font {

struct AtlasOptions {
    int size = 0;
    int spread = 0;
    int levels = 0;
    int max_size = 0;
};

struct Level {
    std::size_t width = 0;
    std::size_t height = 0;
    std::vector<std::uint8_t> texels;
};

struct Atlas {
    std::vector<cooked::Glyph> glyphs;  // One for each character, in their order
    std::vector<Level> levels;
};

Atlas make_atlas(const sdk::Context& context, std::span<const Character> characters,
                 const AtlasOptions& options);

}  // namespace kiln::processors::font
