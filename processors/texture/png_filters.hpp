// Undoes the prediction that PNG applies to each row before compressing it.
#pragma once

#include <cstdint>
#include <span>

namespace kiln::processors::texture {

// Whole vectors are loaded, so this many bytes after each of the two rows must be readable.
inline constexpr std::size_t filter_slack = 8;

// Works in place. `stride` is the bytes of a pixel, rounded up. Returns false for an unknown filter.
bool unfilter(std::uint8_t filter, std::span<std::uint8_t> row, const std::uint8_t* above,
              std::size_t stride);

}  // namespace kiln::processors::texture
