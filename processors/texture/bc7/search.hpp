// What the search for a block's encoding keeps track of, and the order in which it visits partitions.
#pragma once

#include "processors/texture/bc7/block.hpp"

#include <bit>
#include <limits>
#include <span>

namespace kiln::processors::texture::bc7 {

constexpr std::size_t longest_shortlist = 8;

// Least squares only finds the nearest minimum, and endpoints round luckily or not, so a line is fitted from
// several starts. Each moves its two ends outwards from the extreme pixels by so many steps. The most useful
// come first.
inline constexpr std::array<std::array<float, 2>, 8> start_offsets{{{-0.1F, -0.1F},
                                                                    {1.1F, 0},
                                                                    {-0.35F, 0.65F},
                                                                    {0, -0.35F},
                                                                    {1.1F, 1.1F},
                                                                    {-0.35F, 0},
                                                                    {-0.7F, 1.1F},
                                                                    {0.3F, 1.1F}}};

// A range of start_offsets.
struct Starts {
    unsigned first = 0;
    unsigned end = 0;
};

constexpr float never = std::numeric_limits<float>::infinity();

// What an effort means. An error is a sum of squares over a block's 64 bytes.
struct Plan {
    std::size_t candidates = 0;           // On a block's shortlist
    std::size_t per_layout = 0;           // Of those; one layout's predictions tend to be wrong together
    bool all_halves = true;               // Or only the 16 most useful partitions in two
    std::array<float, 2> divide_above{};  // The predicted errors that call for two subsets, and for three
    float optimism = 0;  // Another candidate is tried if this share of its prediction would win
    unsigned trial_starts = 0;
    float polish_above = never;  // A winner with more error gets further starts
    unsigned polish_starts = 0;
};

// A layout and variant in the low bits of their predicted error, so that one comparison ranks candidates.
struct Candidate {
    static constexpr std::uint32_t error_mask = ~0U << 10;
    static constexpr std::uint32_t label(LayoutId layout, unsigned variant) {
        return unsigned{layout} << 6 | variant;
    }

    float error() const { return std::bit_cast<float>(key); }
    LayoutId layout() const { return static_cast<LayoutId>(key >> 6 & 15); }
    std::uint8_t variant() const { return key & 63; }

    std::uint32_t key = std::bit_cast<std::uint32_t>(never);
};

// The search for one block.
struct Search {
    const std::uint8_t* pixels = nullptr;
    std::uint8_t* block = nullptr;
    std::array<Candidate, longest_shortlist> shortlist;  // Likeliest first
    float error = never;
    Encoding best;
};

// One partition on a tour. Its last subset is whatever the others leave.
struct Stop {
    std::uint8_t partition = 0;
    std::array<std::uint16_t, 2> members{};
    std::array<std::uint16_t, 2> changes{};  // The pixels that join or leave since the stop before
};

// Visits partitions in an order that moves few pixels between subsets.
std::span<const Stop> tour(unsigned subsets, bool all_halves);

}  // namespace kiln::processors::texture::bc7
