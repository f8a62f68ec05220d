#include "processors/texture/encode.hpp"

#include <stb/stb_dxt.h>

#include <algorithm>
#include <cstring>

namespace kiln::processors::texture {
namespace {

// Sixteen RGBA pixels, aligned because stb reads them as words.
struct alignas(16) Block {
    std::array<std::uint8_t, 64> bytes{};

    bool operator==(const Block&) const = default;
};

// A block that overhangs the image repeats the edge, which adds no new colour to fit.
Block block_at(const Image& image, std::uint32_t left, std::uint32_t top) {
    const auto [width, height] = image.size;
    Block block;
    for (std::uint32_t y = 0; y < 4; ++y) {
        const Pixel* row = image.row(std::min(top + y, height - 1));
        if (left + 4 <= width) {
            std::memcpy(&block.bytes[y * 16], row + left, 16);
            continue;
        }
        for (std::uint32_t x = 0; x < 4; ++x) {
            std::memcpy(&block.bytes[y * 16 + x * 4], row + std::min(left + x, width - 1), 4);
        }
    }
    return block;
}

template <std::size_t BlockBytes>
std::string encode_blocks(const Image& image, auto compress) {
    const auto [width, height] = image.size;
    std::string encoded(std::size_t{(width + 3) / 4} * ((height + 3) / 4) * BlockBytes, '\0');
    auto* out = reinterpret_cast<std::uint8_t*>(encoded.data());
    Block previous;
    for (std::uint32_t top = 0; top < height; top += 4) {
        for (std::uint32_t left = 0; left < width; left += 4, out += BlockBytes) {
            const Block block = block_at(image, left, top);
            if (left > 0 && block == previous) {
                std::memcpy(out, out - BlockBytes, BlockBytes);
            } else {
                compress(out, block);
                previous = block;
            }
        }
    }
    return encoded;
}

void compress_channel(std::uint8_t* out, const Block& block, std::size_t channel) {
    std::array<std::uint8_t, 16> values{};
    for (std::size_t pixel = 0; pixel < 16; ++pixel) values[pixel] = block.bytes[pixel * 4 + channel];
    stb_compress_bc4_block(out, values.data());
}

}  // namespace

std::string encode_rgba8(const Image& image) {
    return {reinterpret_cast<const char*>(image.pixels.data()), image.pixels.size() * sizeof(Pixel)};
}

std::string encode_bc1(const Image& image) {
    return encode_blocks<8>(image, [](std::uint8_t* out, const Block& block) {
        stb_compress_dxt_block(out, block.bytes.data(), 0, STB_DXT_HIGHQUAL);
    });
}

std::string encode_bc3(const Image& image) {
    return encode_blocks<16>(image, [](std::uint8_t* out, const Block& block) {
        stb_compress_dxt_block(out, block.bytes.data(), 1, STB_DXT_HIGHQUAL);
    });
}

std::string encode_bc4(const Image& image) {
    return encode_blocks<8>(image,
                            [](std::uint8_t* out, const Block& block) { compress_channel(out, block, 0); });
}

std::string encode_bc5(const Image& image) {
    return encode_blocks<16>(image, [](std::uint8_t* out, const Block& block) {
        compress_channel(out, block, 0);
        compress_channel(out + 8, block, 1);
    });
}

}  // namespace kiln::processors::texture
