// Makes the smaller levels of a texture by averaging areas in linear light.
#pragma once

#include "processors/texture/image.hpp"

#include <functional>

namespace kiln::processors::texture {

struct MipOptions {
    bool srgb = true;
    // Whether a pixel's colour counts in proportion to its alpha, so that hidden colour does not bleed.
    bool alpha_is_opacity = true;
};

// Calls `take` with each level below `top`, down to 1x1. Each side is half the last, rounded down.
void for_each_mip(const Image& top, MipOptions options, const std::function<void(const Image&)>& take);

}  // namespace kiln::processors::texture
