// Encodes pixels as the GPU reads them: rows of blocks from the top, with no padding. All are thread-safe.
#pragma once

#include "processors/texture/bc7/bc7.hpp"
#include "processors/texture/image.hpp"

namespace kiln::processors::texture {

struct Encoding {
    bc7::Effort effort = bc7::Effort::normal;
    bool srgb = false;
    bool packed_normals = false;  // Y in red, green and blue, and X in alpha

    bool operator==(const Encoding&) const = default;
};

// Some rows of a level, and exactly the room for their blocks.
struct Strip {
    std::span<const Pixel> pixels;
    Size size;
    Size block;
    Encoding encoding;
    std::span<std::uint8_t> out;
};

void encode_rgba8(const Strip& strip);
// The pixels must be opaque.
void encode_bc1(const Strip& strip);
void encode_bc3(const Strip& strip);
// Red alone.
void encode_bc4(const Strip& strip);
// Red and green.
void encode_bc5(const Strip& strip);
void encode_bc7(const Strip& strip);
void encode_astc(const Strip& strip);

}  // namespace kiln::processors::texture
