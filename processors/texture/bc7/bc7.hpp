// Compresses blocks of pixels to BC7, with the same bytes on every instruction set.
#pragma once

#include <cstdint>
#include <span>

namespace kiln::processors::texture::bc7 {

enum class Effort { fast, normal, best };

// `pixels`: 64 bytes a block (16 RGBA pixels, row by row); `blocks`: 16 bytes a block.
// Thread-safe; a block's bytes do not depend on its neighbours. Calls of a thousand blocks or more are the
// fastest. Blocks of one colour are exact, and so is the alpha of blocks that are all opaque or all clear.
void encode(std::span<const std::uint8_t> pixels, std::span<std::uint8_t> blocks, Effort effort);

}  // namespace kiln::processors::texture::bc7
