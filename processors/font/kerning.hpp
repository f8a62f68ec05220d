// Finds kerning by shaping pairs of characters, which covers every way that a font can store it.
#pragma once

#include "processors/font/characters.hpp"
#include "processors/font/font_generated.h"

#include <span>
#include <vector>

namespace kiln::processors::font {

// `characters` and the result are sorted.
std::vector<cooked::KerningPair> find_kerning(const sdk::Context& context,
                                              std::span<const Character> characters);

}  // namespace kiln::processors::font
