// Compresses blocks of pixels to BC7, with the same bytes on every instruction set.
#pragma once

#include <cstdint>
#include <span>

namespace kiln::processors::texture::bc7 {

enum class Effort { fast, normal, best };

// `pixels`: 64 bytes a block (16 RGBA pixels, row by row); `blocks`: 16 bytes a block.
// Thread-safe; a block's bytes do not depend on its neighbours.
void encode(std::span<const std::uint8_t> pixels, std::span<std::uint8_t> blocks, Effort effort);

}  // namespace kiln::processors::texture::bc7
