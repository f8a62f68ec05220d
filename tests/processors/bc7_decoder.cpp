#include "tests/processors/bc7_decoder.hpp"

#include "processors/texture/bc7/partitions.hpp"

#include <array>
#include <bit>

namespace kiln::tests {
namespace {

// The widths of a mode's fields, but for `subsets`.
struct Mode {
    unsigned subsets, partition, rotation, selection, colour, alpha, end_parity, shared_parity, index,
        second_index;
};

constexpr std::array<Mode, 8> modes{{{3, 4, 0, 0, 4, 0, 1, 0, 3, 0},
                                     {2, 6, 0, 0, 6, 0, 0, 1, 3, 0},
                                     {3, 6, 0, 0, 5, 0, 0, 0, 2, 0},
                                     {2, 6, 0, 0, 7, 0, 1, 0, 2, 0},
                                     {1, 0, 2, 1, 5, 6, 0, 0, 2, 3},
                                     {1, 0, 2, 0, 7, 8, 0, 0, 2, 2},
                                     {1, 0, 0, 0, 7, 7, 1, 0, 4, 0},
                                     {2, 6, 0, 0, 5, 5, 1, 0, 2, 0}}};

struct BitReader {
    unsigned take(unsigned count) {
        unsigned value = 0;
        for (unsigned i = 0; i < count; ++i, ++at) value |= (unsigned{bytes[at / 8]} >> at % 8 & 1) << i;
        return value;
    }

    const std::uint8_t* bytes;
    unsigned at = 0;
};

using Ends = std::array<std::array<unsigned, 4>, 6>;

Ends read_ends(BitReader& in, const Mode& mode) {
    const std::array widths{mode.colour, mode.colour, mode.colour, mode.alpha};
    Ends ends{};
    for (unsigned c = 0; c < 4; ++c)
        for (unsigned end = 0; end < 2 * mode.subsets; ++end) ends[end][c] = in.take(widths[c]);
    const unsigned extra = mode.end_parity + mode.shared_parity;
    unsigned parity = 0;
    for (unsigned end = 0; end < 2 * mode.subsets; ++end) {
        if (mode.end_parity != 0 || end % 2 == 0) parity = in.take(extra);
        for (unsigned c = 0; c < 4; ++c) {
            const unsigned width = widths[c] + extra;
            const unsigned top = (ends[end][c] << extra | parity) << (8 - width);
            ends[end][c] = widths[c] == 0 ? 255 : top | top >> width;
        }
    }
    return ends;
}

void decode_block(const std::uint8_t* block, std::uint8_t* pixels) {
    const auto number = static_cast<unsigned>(std::countr_zero(block[0]));
    const Mode& mode = modes.at(number);
    BitReader in{block, number + 1};
    const auto& subsets = processors::texture::bc7::partition(mode.subsets, in.take(mode.partition));
    const unsigned rotation = in.take(mode.rotation);
    const unsigned selection = in.take(mode.selection);
    const Ends ends = read_ends(in, mode);

    BitReader second{block, in.at + 16 * mode.index - 1};
    for (unsigned pixel = 0; pixel < 16; ++pixel, pixels += 4) {
        unsigned subset = 0;
        while ((subsets[subset].members >> pixel & 1) == 0) ++subset;
        const auto weight = [&](BitReader& from, unsigned width) {
            const unsigned steps = (1U << width) - 1;
            return (64 * from.take(width - (pixel == subsets[subset].anchor ? 1 : 0)) + steps / 2) / steps;
        };
        unsigned colour = weight(in, mode.index);
        unsigned alpha = mode.second_index == 0 ? colour : weight(second, mode.second_index);
        if (selection != 0) std::swap(colour, alpha);
        for (unsigned c = 0; c < 4; ++c) {
            const unsigned w = c < 3 ? colour : alpha;
            pixels[c] = static_cast<std::uint8_t>(
                ((64 - w) * ends[2 * subset][c] + w * ends[2 * subset + 1][c] + 32) / 64);
        }
        if (rotation != 0) std::swap(pixels[rotation - 1], pixels[3]);
    }
}

}  // namespace

std::vector<std::uint8_t> decode_bc7(std::span<const std::uint8_t> blocks) {
    std::vector<std::uint8_t> pixels(blocks.size() * 4);
    for (std::size_t at = 0; at < blocks.size(); at += 16) decode_block(&blocks[at], &pixels[at * 4]);
    return pixels;
}

}  // namespace kiln::tests
