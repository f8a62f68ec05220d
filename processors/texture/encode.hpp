// Encodes one level as the GPU reads it: rows of blocks from the top, with no padding.
#pragma once

#include "processors/texture/image.hpp"

#include <string>

namespace kiln::processors::texture {

std::string encode_rgba8(const Image& image);
// The image must be opaque.
std::string encode_bc1(const Image& image);
std::string encode_bc3(const Image& image);
// Red alone.
std::string encode_bc4(const Image& image);
// Red and green.
std::string encode_bc5(const Image& image);

}  // namespace kiln::processors::texture
