// Turns a decoded picture into the encoded levels of a texture.
#pragma once

#include "processors/texture/format.hpp"
#include "processors/texture/samples.hpp"

#include <kiln/context.hpp>

#include <string>

namespace kiln::processors::texture {

struct Recipe {
    const Format& format;
    Encoding encoding;
    Meaning meaning;
    Size size;  // Of the first level: the source's, halved any number of times
    bool mips;
    double alpha_cutoff;  // 0 if there is no coverage to keep
};

// Largest first.
std::vector<std::string> make_levels(const sdk::Context& context, const Source& source, const Recipe& recipe);

}  // namespace kiln::processors::texture
