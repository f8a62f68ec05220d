// Turns the bytes of an image file into pixels, or throws std::runtime_error with the cause.
#pragma once

#include "processors/texture/image.hpp"

#include <string_view>

namespace kiln::processors::texture {

// Goes by the file's signature. TGA has none, so it alone needs the right `extension`.
Source decode(std::string_view bytes, std::string_view extension);

Source decode_png(std::string_view bytes);
Image decode_jpeg(std::string_view bytes);
Image decode_tga(std::string_view bytes);
Image decode_psd(std::string_view bytes);
HdrImage decode_hdr(std::string_view bytes);

// Decoders pass a header's size through this before they allocate anything.
Size checked_size(std::uint32_t width, std::uint32_t height);

}  // namespace kiln::processors::texture
