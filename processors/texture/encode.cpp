#include "processors/texture/encode.hpp"

#include <stb/stb_dxt.h>

#include <algorithm>
#include <cstring>
#include <vector>

namespace kiln::processors::texture {
namespace {

// Sixteen RGBA pixels, aligned because stb reads them as words.
struct alignas(16) Block {
    std::array<std::uint8_t, 64> bytes;

    bool operator==(const Block&) const = default;
};

// A block that overhangs the image repeats the edge, which adds no new colour to fit.
Block block_at(const Strip& strip, std::size_t left, std::size_t top) {
    const std::size_t width = strip.size.width;
    Block block;
    for (std::size_t y = 0; y < 4; ++y) {
        const Pixel* row = &strip.pixels[std::min<std::size_t>(top + y, strip.size.height - 1) * width];
        if (left + 4 <= width) {
            std::memcpy(&block.bytes[y * 16], row + left, 16);
            continue;
        }
        for (std::size_t x = 0; x < 4; ++x) {
            std::memcpy(&block.bytes[y * 16 + x * 4], row + std::min(left + x, width - 1), 4);
        }
    }
    return block;
}

// Calls `compress(blocks, out)` once, leaving out each block that repeats the one before.
template <std::size_t BlockBytes>
void encode_together(const Strip& strip, auto compress) {
    const std::size_t count = strip.out.size() / BlockBytes;
    std::vector<Block> distinct;
    std::vector<std::size_t> origins;
    distinct.reserve(count);
    origins.reserve(count);
    for (std::size_t top = 0; top < strip.size.height; top += 4) {
        for (std::size_t left = 0; left < strip.size.width; left += 4) {
            const Block block = block_at(strip, left, top);
            if (distinct.empty() || block != distinct.back()) distinct.push_back(block);
            origins.push_back(distinct.size() - 1);
        }
    }
    compress(std::span<const Block>(distinct), strip.out.first(distinct.size() * BlockBytes));
    // Backwards, since no block's origin lies after it.
    for (std::size_t index = count; index-- > 0;) {
        std::memmove(&strip.out[index * BlockBytes], &strip.out[origins[index] * BlockBytes], BlockBytes);
    }
}

template <std::size_t BlockBytes>
void encode_singly(const Strip& strip, auto compress) {
    encode_together<BlockBytes>(strip, [&](std::span<const Block> blocks, std::span<std::uint8_t> out) {
        for (std::size_t index = 0; index < blocks.size(); ++index)
            compress(&out[index * BlockBytes], blocks[index]);
    });
}

void compress_channel(std::uint8_t* out, const Block& block, std::size_t channel) {
    std::array<std::uint8_t, 16> values{};
    for (std::size_t pixel = 0; pixel < 16; ++pixel) values[pixel] = block.bytes[pixel * 4 + channel];
    stb_compress_bc4_block(out, values.data());
}

}  // namespace

void encode_rgba8(const Strip& strip) {
    std::memcpy(strip.out.data(), strip.pixels.data(), strip.out.size());
}

void encode_bc1(const Strip& strip) {
    encode_singly<8>(strip, [](std::uint8_t* out, const Block& block) {
        stb_compress_dxt_block(out, block.bytes.data(), 0, STB_DXT_HIGHQUAL);
    });
}

void encode_bc3(const Strip& strip) {
    encode_singly<16>(strip, [](std::uint8_t* out, const Block& block) {
        stb_compress_dxt_block(out, block.bytes.data(), 1, STB_DXT_HIGHQUAL);
    });
}

void encode_bc4(const Strip& strip) {
    encode_singly<8>(strip, [](std::uint8_t* out, const Block& block) { compress_channel(out, block, 0); });
}

void encode_bc5(const Strip& strip) {
    encode_singly<16>(strip, [](std::uint8_t* out, const Block& block) {
        compress_channel(out, block, 0);
        compress_channel(out + 8, block, 1);
    });
}

void encode_bc7(const Strip& strip) {
    encode_together<16>(strip, [&](std::span<const Block> blocks, std::span<std::uint8_t> out) {
        bc7::encode({reinterpret_cast<const std::uint8_t*>(blocks.data()), blocks.size_bytes()}, out,
                    strip.encoding.effort);
    });
}

}  // namespace kiln::processors::texture
