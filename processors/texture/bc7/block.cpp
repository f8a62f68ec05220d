#include "processors/texture/bc7/block.hpp"

#include "processors/texture/bc7/partitions.hpp"

#include <bit>
#include <utility>

namespace kiln::processors::texture::bc7 {
namespace {

constexpr std::uint64_t every_nibble = 0x1111'1111'1111'1111;

constexpr std::uint64_t low_bits(unsigned count) {
    return (std::uint64_t{1} << count) - 1;
}

class BitWriter {
public:
    // `value` has no bits set beyond `count`, which is less than 64.
    void put(std::uint64_t value, unsigned count) {
        words_[used_ / 64] |= value << used_ % 64;
        if (used_ < 64 && used_ + count > 64) words_[1] |= value >> (64 - used_);
        used_ += count;
    }

    void copy_to(std::uint8_t* block) const {
        static_assert(std::endian::native == std::endian::little);
        std::memcpy(block, words_.data(), sizeof words_);
    }

private:
    std::array<std::uint64_t, 2> words_{};
    unsigned used_ = 0;
};

// Makes each bit the lowest of a nibble.
constexpr std::uint64_t spread(std::uint64_t members) {
    members = (members | members << 24) & 0x0000'00ff'0000'00ff;
    members = (members | members << 12) & 0x000f'000f'000f'000f;
    members = (members | members << 6) & 0x0303'0303'0303'0303;
    return (members | members << 3) & every_nibble;
}

// Closes the gaps between indices of `bits` that are a nibble apart.
constexpr std::uint64_t squeeze(std::uint64_t indices, unsigned bits) {
    for (const std::uint64_t even :
         {0x0f0f'0f0f'0f0f'0f0fU, 0x00ff'00ff'00ff'00ffU, 0x0000'ffff'0000'ffffU, 0x0000'0000'ffff'ffffUL}) {
        indices =
            (indices & even) | (indices & ~even) >> (static_cast<unsigned>(std::countr_one(even)) - bits);
        bits *= 2;
    }
    return indices;
}

// Reverses the line if its anchor's top bit is set, and clears the indices of other subsets.
void orient(Line& line, Subset subset, unsigned bits) {
    const std::uint64_t reverse = line.indices >> (4 * subset.anchor + bits - 1) & 1;
    line.ends = {line.ends[reverse], line.ends[1 - reverse]};
    line.indices = (line.indices ^ (0 - reverse)) & (spread(subset.members) * low_bits(bits));
}

// Leaves out the top bit of each of `count` anchors, the last first.
inline void put_indices(BitWriter& out, std::uint64_t indices, unsigned bits, const Partition& subsets,
                        unsigned count) {
    indices = squeeze(indices, bits);
    std::array<unsigned, 3> anchors{subsets[1].anchor, subsets[2].anchor, 0};
    if (anchors[0] < anchors[1]) std::swap(anchors[0], anchors[1]);
    for (unsigned i = 0; i < count; ++i) {
        const std::uint64_t below = low_bits((anchors[i] + 1) * bits - 1);
        indices = (indices & below) | (indices >> 1 & ~below);
    }
    out.put(indices, 16 * bits - count);
}

template <std::size_t Id>
void pack_as(const Encoding& encoding, std::uint8_t* block) {
    constexpr Layout layout = layouts[Id];
    constexpr Precision colour = layout.colour;
    constexpr Precision scalar = layout.scalar;
    const Partition& subsets = partition(layout.subsets, encoding.variant);
    std::array lines = encoding.lines;
    std::uint64_t indices = 0;
    for (unsigned i = 0; i < layout.subsets; ++i) {
        orient(lines[i], subsets[i], colour.index_bits);
        indices |= lines[i].indices;
    }

    BitWriter out;
    const auto put_ends = [&out](const Line& line, unsigned channel, unsigned bits) {
        for (const std::uint32_t end : line.ends)
            out.put(end >> (8 * channel + 8 - bits) & low_bits(bits), bits);
    };
    out.put(1U << layout.mode, layout.mode + 1);
    out.put(encoding.variant, layout.variant_bits);
    if (layout.mode == 4) out.put(Id == mode4_fine_colour, 1);
    for (unsigned channel = 0; channel < colour.channels; ++channel)
        for (unsigned i = 0; i < layout.subsets; ++i) put_ends(lines[i], channel, colour.endpoint_bits);
    if (Id == mode6_opaque) out.put(low_bits(14), 14);

    constexpr unsigned parities = colour.parity == Parity::none ? 0 : colour.parity == Parity::shared ? 1 : 2;
    for (unsigned i = 0; i < layout.subsets; ++i)
        for (unsigned end = 0; end != parities; ++end)
            out.put(lines[i].ends[end] >> (8 - colour.total_bits()) & 1, 1);

    if constexpr (layout.rotates()) {
        orient(lines[1], subsets[0], scalar.index_bits);
        put_ends(lines[1], 0, scalar.endpoint_bits);
        // The two-bit indices come first, whichever line has them.
        if (Id == mode4_fine_colour) std::swap(indices, lines[1].indices);
        put_indices(out, indices, 2, subsets, 1);
        put_indices(out, lines[1].indices, layout.mode == 4 ? 3 : 2, subsets, 1);
    } else {
        put_indices(out, indices, colour.index_bits, subsets, layout.subsets);
    }
    out.copy_to(block);
}

// For each value, two of mode 5's endpoints that give it at index 1.
constexpr auto solid_ends = [] {
    std::array<std::array<std::uint8_t, 2>, 256> ends{};
    const auto widen = [](unsigned code) { return static_cast<std::uint8_t>(code << 1 | code >> 6); };
    for (unsigned first = 0; first < 128; ++first)
        for (unsigned second = first == 0 ? 0 : first - 1; second < 128 && second <= first + 1; ++second)
            ends[(43U * widen(first) + 21U * widen(second) + 32) / 64] = {widen(first), widen(second)};
    return ends;
}();

}  // namespace

Encoding solid_encoding(std::uint32_t rgba) {
    Line colour{.indices = every_nibble};
    for (unsigned shift = 0; shift < 24; shift += 8)
        for (unsigned end = 0; end < 2; ++end)
            colour.ends[end] |= std::uint32_t{solid_ends[rgba >> shift & 255][end]} << shift;
    return {.layout = mode5, .lines = {colour, Line{.ends = {rgba >> 24, rgba >> 24}}}};
}

void pack(const Encoding& encoding, std::uint8_t* block) {
    // One function a layout, so that every field's place is a constant.
    static constexpr auto packers = []<std::size_t... Id>(std::index_sequence<Id...>) {
        return std::array{&pack_as<Id>...};
    }(std::make_index_sequence<layouts.size()>());
    packers[encoding.layout](encoding, block);
}

}  // namespace kiln::processors::texture::bc7
