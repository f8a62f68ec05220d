// Decodes BC7 a bit at a time, as its specification does, to judge the encoder by.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace kiln::tests {

// Gives 64 bytes of RGBA for each block of 16.
std::vector<std::uint8_t> decode_bc7(std::span<const std::uint8_t> blocks);

}  // namespace kiln::tests
