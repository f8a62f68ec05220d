// Names the cooked shaders that a material chooses. A name holds its variants: lit.frag+FOG+LIGHTS=4.spv.
#pragma once

#include <kiln/json.hpp>

namespace kiln::processors::material {

// Empty where the material has none.
struct Shaders {
    std::string vertex;
    std::string pixel;
};

Shaders choose_shaders(std::span<const sdk::Json> lineage, std::string_view extension);

}  // namespace kiln::processors::material
