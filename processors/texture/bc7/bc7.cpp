// Writes every block in mode 6, on the line between its two most distant pixels.
#include "processors/texture/bc7/bc7.hpp"

#include <algorithm>
#include <array>

namespace kiln::processors::texture::bc7 {

void encode(std::span<const std::uint8_t> pixels, std::span<std::uint8_t> blocks, Effort) {
    for (std::size_t block = 0; block < blocks.size() / 16; ++block) {
        const std::uint8_t* in = &pixels[block * 64];
        const auto dot = [in](int origin, int a, int b) {
            int sum = 0;
            for (int c = 0; c < 4; ++c)
                sum += (in[a * 4 + c] - in[origin * 4 + c]) * (in[b * 4 + c] - in[origin * 4 + c]);
            return sum;
        };
        int low = 0, high = 0;
        for (int a = 0; a < 16; ++a)
            for (int b = 0; b < a; ++b)
                if (dot(a, b, b) > dot(low, high, high)) low = a, high = b;
        const int length = std::max(1, dot(low, high, high));
        const auto index = [&](int i) {
            return std::clamp((dot(low, high, i) * 30 + length) / (2 * length), 0, 15);
        };
        if (index(0) > 7) std::swap(low, high);
        std::uint8_t* out = &blocks[block * 16];
        std::fill_n(out, 16, 0);
        int at = 0;
        const auto put = [&](int value, int bits) {
            for (int i = 0; i < bits; ++i, ++at)
                out[at / 8] |= static_cast<std::uint8_t>((value >> i & 1) << at % 8);
        };
        put(64, 7);
        for (int c = 0; c < 4; ++c) put(in[low * 4 + c] >> 1, 7), put(in[high * 4 + c] >> 1, 7);
        put(in[low * 4 + 3], 1), put(in[high * 4 + 3], 1);
        put(std::min(index(0), 7), 3);
        for (int i = 1; i < 16; ++i) put(index(i), 4);
    }
}

}  // namespace kiln::processors::texture::bc7
