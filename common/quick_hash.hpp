// A fast 64-bit hash for stored tables, stamps and checksums. It never identifies content.
// Its values are kept on disk, which rules out std::hash and means that it must never change.
#pragma once

#include "common/bytes.hpp"

#include <cstdint>
#include <string_view>

namespace kiln {

// For a fixed `state` no two words give the same result, and the other way round, so a change to
// any one word of the input always changes the hash.
constexpr std::uint64_t quick_mix(std::uint64_t state, std::uint64_t word) {
    state = (state ^ word) * 0x9E3779B97F4A7C15;
    state = (state ^ (state >> 32)) * 0xD6E8FEB86659FD93;
    return state ^ (state >> 29);
}

inline std::uint64_t quick_hash(std::string_view bytes, std::uint64_t seed = 0) {
    std::uint64_t state = quick_mix(seed, ~std::uint64_t{bytes.size()});
    if (constexpr std::size_t lane_count = 8; bytes.size() >= 256) {
        // Independent lanes keep the multiplier busy on long inputs.
        std::uint64_t lanes[lane_count] = {1, 2, 3, 4, 5, 6, 7, 8};
        for (; bytes.size() >= sizeof lanes; bytes.remove_prefix(sizeof lanes)) {
#pragma GCC unroll 8
            for (std::size_t i = 0; i < lane_count; ++i) {
                lanes[i] = quick_mix(lanes[i], load<std::uint64_t>(bytes.data() + i * 8));
            }
        }
        for (const std::uint64_t lane : lanes) state = quick_mix(state, lane);
    }
    for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
        state = quick_mix(state, load<std::uint64_t>(bytes.data()));
    }
    std::uint64_t tail = 0;
    for (const char byte : bytes) tail = tail << 8 | static_cast<unsigned char>(byte);
    return quick_mix(state, tail);
}

}  // namespace kiln
