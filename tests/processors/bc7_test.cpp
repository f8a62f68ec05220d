#include "processors/texture/bc7/bc7.hpp"
#include "tests/processors/bc7_decoder.hpp"

#include <doctest/doctest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <array>
#include <bit>
#include <random>
#include <set>

namespace kiln::tests {
namespace {

using processors::texture::bc7::Effort;
using Bytes = std::vector<std::uint8_t>;

constexpr std::array efforts{Effort::fast, Effort::normal, Effort::best};

Bytes encode(std::span<const std::uint8_t> pixels, Effort effort) {
    Bytes blocks(pixels.size() / 4);
    processors::texture::bc7::encode(pixels, blocks, effort);
    return blocks;
}

// Each block has one to three regions, each a noisy gradient of its own, and half are opaque. Values are
// often clipped, and noise runs from none to overwhelming.
Bytes varied_blocks(std::size_t count) {
    std::mt19937 random(7);
    const auto below = [&](int limit) { return static_cast<int>(random() % static_cast<unsigned>(limit)); };
    Bytes pixels;
    while (pixels.size() < 64 * count) {
        const int regions = 1 + below(3), contrast = 1 << below(10), noise = 1 << below(1 + below(10));
        const int across = below(4), down = below(4);
        const bool opaque = below(2) == 0;
        std::array<std::array<int, 12>, 2> lines{};
        for (int& start : lines[0]) start = below(320) - 32;
        for (int& slope : lines[1]) slope = below(contrast) - contrast / 2;
        for (int pixel = 0; pixel < 16; ++pixel) {
            const auto region =
                static_cast<std::size_t>((pixel % 4 * across + pixel / 4 * down) / 5 % regions);
            const int along = below(16);
            for (std::size_t c = 4 * region; c < 4 * region + 4; ++c) {
                const int value = lines[0][c] + lines[1][c] * along / 16 + below(noise) - noise / 2;
                pixels.push_back(
                    static_cast<std::uint8_t>(opaque && c % 4 == 3 ? 255 : std::clamp(value, 0, 255)));
            }
        }
    }
    return pixels;
}

void on_every_target(auto check) {
    for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
        INFO(std::string(hwy::TargetName(target)));
        hwy::SetSupportedTargetsForTest(target);
        check();
    }
    hwy::SetSupportedTargetsForTest(0);
}

}  // namespace

TEST_CASE("bc7 gives the same bytes on every instruction set, in every mode") {
    const Bytes pixels = varied_blocks(2500);
    std::set<int> modes;
    for (const Effort effort : efforts) {
        const Bytes expected = encode(pixels, effort);
        on_every_target([&] { CHECK((encode(pixels, effort) == expected)); });
        for (std::size_t at = 0; at < expected.size(); at += 16) modes.insert(std::countr_zero(expected[at]));
    }
    CHECK(modes.size() == 8);
}

TEST_CASE("a bc7 block does not depend on its neighbours or on the length of its row") {
    constexpr std::size_t longest = 34;
    const Bytes pixels = varied_blocks(longest * (longest + 1) / 2);
    const Bytes expected = encode(pixels, Effort::normal);
    on_every_target([&] {
        Bytes blocks;
        for (std::size_t length = 0; length <= longest; ++length) {
            const Bytes row =
                encode(std::span(pixels).subspan(4 * blocks.size(), 64 * length), Effort::normal);
            blocks.insert(blocks.end(), row.begin(), row.end());
        }
        CHECK((blocks == expected));
    });
}

TEST_CASE("bc7 keeps blocks of one colour exactly") {
    Bytes pixels;
    for (int value = 0; value < 256; ++value)
        for (int byte = 0; byte < 64; ++byte)
            pixels.push_back(static_cast<std::uint8_t>(value * (byte % 4 * 6 + 1)));
    for (const Effort effort : efforts) CHECK((decode_bc7(encode(pixels, effort)) == pixels));
}

TEST_CASE("bc7 keeps opaque blocks opaque and clear blocks clear") {
    Bytes pixels = varied_blocks(2000);
    for (std::size_t at = 3; at < pixels.size(); at += 4) pixels[at] = at < pixels.size() / 2 ? 0 : 255;
    for (const Effort effort : efforts) {
        const Bytes decoded = decode_bc7(encode(pixels, effort));
        int changed = 0;
        for (std::size_t at = 3; at < pixels.size(); at += 4) changed += decoded[at] != pixels[at] ? 1 : 0;
        CHECK(changed == 0);
    }
}

TEST_CASE("more bc7 effort gives less error") {
    const Bytes pixels = varied_blocks(1000);
    std::vector<std::int64_t> errors;
    for (const Effort effort : efforts) {
        const Bytes decoded = decode_bc7(encode(pixels, effort));
        std::int64_t& error = errors.emplace_back();
        for (std::size_t at = 0; at < pixels.size(); ++at)
            error += (decoded[at] - pixels[at]) * (decoded[at] - pixels[at]);
    }
    CHECK(errors[0] > errors[1]);
    CHECK(errors[1] > errors[2]);
}

}  // namespace kiln::tests
