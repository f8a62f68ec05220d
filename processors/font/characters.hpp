// Gathers the characters that a font must hold, and finds each one's glyph.
#pragma once

#include "processors/font/typeface.hpp"

#include <span>
#include <string>
#include <vector>

namespace kiln::processors::font {

struct Character {
    char32_t code_point = 0;
    const Typeface* typeface = nullptr;
    hb_codepoint_t glyph = 0;
};

struct CharacterLists {
    std::vector<std::string> files;
    bool ascii = true;
    bool missing_is_error = true;
};

// Sorted by code point, each from the first typeface that has it. Reports those that none has.
std::vector<Character> find_characters(const sdk::Reader& context, const CharacterLists& lists,
                                       std::span<const Typeface> typefaces);

}  // namespace kiln::processors::font
