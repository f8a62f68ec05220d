#include "tests/processors/images.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <future>

namespace kiln::tests {
namespace {

Pixel smallest_mip(const Picture& picture, const Settings& settings = {}) {
    return cooked_pixels("a.png", png(picture), settings).back();
}

// These two decode one texel of a block, as the Khronos Data Format Specification describes.
std::uint8_t channel_texel(std::string_view block, std::size_t texel) {
    const std::uint64_t first = little_endian(block, 0, 1);
    const std::uint64_t second = little_endian(block, 1, 1);
    const std::uint64_t index = little_endian(block, 2, 6) >> (3 * texel) & 7;
    const std::uint64_t steps = first > second ? 7 : 5;
    if (index > steps) return index == 6 ? 0 : 255;
    const std::uint64_t share = index == 0 ? 0 : index == 1 ? steps : index - 1;
    return static_cast<std::uint8_t>((first * (steps - share) + second * share) / steps);
}

Pixel colour_texel(std::string_view block, std::size_t texel) {
    const std::uint64_t first = little_endian(block, 0, 2);
    const std::uint64_t second = little_endian(block, 2, 2);
    const std::uint64_t index = little_endian(block, 4) >> (2 * texel) & 3;
    if (first <= second && index == 3) return {};
    const std::uint64_t share = std::array<std::uint64_t, 4>{0, 6, first > second ? 2U : 3U, 4}[index];
    const auto mix = [&](int shift, std::uint64_t mask) {
        const std::uint64_t sum = (first >> shift & mask) * (6 - share) + (second >> shift & mask) * share;
        return static_cast<std::uint8_t>(sum * 255 / (6 * mask));
    };
    return {mix(11, 31), mix(5, 63), mix(0, 31), 255};
}

Pixel texel_of(const std::string& format, std::string_view block, std::size_t texel) {
    if (format == "bc1") return colour_texel(block, texel);
    if (format == "bc4") return {channel_texel(block, texel)};
    if (format == "bc5") return {channel_texel(block, texel), channel_texel(block.substr(8), texel)};
    Pixel pixel = colour_texel(block.substr(8), texel);
    pixel[3] = channel_texel(block, texel);
    return pixel;
}

Pixels round_trip(const Picture& picture, const std::string& format) {
    const std::string file = cook_texture("a.png", png(picture), {{"format", format}}).output;
    const std::size_t block_bytes = format == "bc1" || format == "bc4" ? 8 : 16;
    const auto width = static_cast<std::size_t>(picture.width);
    Pixels pixels;
    for (std::size_t index = 0; index < picture.pixels.size(); ++index) {
        const std::size_t x = index % width;
        const std::size_t y = index / width;
        const std::size_t block = y / 4 * ((width + 3) / 4) + x / 4;
        pixels.push_back(
            texel_of(format, std::string_view(file).substr(128 + block * block_bytes), y % 4 * 4 + x % 4));
    }
    return pixels;
}

}  // namespace

TEST_CASE("block formats match their source at any size") {
    const Picture flat{9, 5, Pixels(45, {10, 120, 240, 77})};
    for (const Picture& picture : {gradient(1, 1), gradient(2, 7), gradient(16, 8), gradient(21, 13), flat}) {
        CHECK(largest_error(round_trip(picture, "bc1"), picture.pixels, 3) <= 8);
        CHECK(largest_error(round_trip(picture, "bc3"), picture.pixels, 4) <= 8);
        CHECK(largest_error(round_trip(picture, "bc4"), picture.pixels, 1) <= 2);
        CHECK(largest_error(round_trip(picture, "bc5"), picture.pixels, 2) <= 2);
    }
}

TEST_CASE("bc1 is opaque, and says so when that loses something") {
    const Picture picture{1, 1, {{255, 0, 0, 0}}};
    CHECK(round_trip(picture, "bc1") == Pixels{{255, 0, 0, 255}});
    CHECK(cook_texture("a.png", png(picture), {{"format", "bc1"}}).warnings.starts_with("a.png: bc1 drops"));
    CHECK(cook_texture("a.png", png(picture), {{"format", "bc1"}, {"alpha", "ignore"}}).warnings.empty());
    CHECK(cook_texture("a.png", png(gradient(1, 4)), {{"format", "bc1"}}).warnings.empty());
}

TEST_CASE("mips average light, not stored values") {
    const Picture black_and_white{2, 1, {{0, 0, 0, 255}, {255, 255, 255, 255}}};
    CHECK(smallest_mip(black_and_white) == Pixel{188, 188, 188, 255});
    CHECK(smallest_mip(black_and_white, {{"srgb", false}}) == Pixel{128, 128, 128, 255});
}

TEST_CASE("mips follow the sRGB curve for every value") {
    for (int value = 0; value < 256; ++value) {
        const auto grey = static_cast<std::uint8_t>(value);
        const double stored = value / 255.0;
        const double third =
            (stored <= 0.04045 ? stored / 12.92 : std::pow((stored + 0.055) / 1.055, 2.4)) / 3;
        const double expected = third <= 0.0031308 ? third * 12.92 : 1.055 * std::pow(third, 1 / 2.4) - 0.055;
        const Pixel mip = smallest_mip({3, 1, {{0, grey, 0, 255}, {0, grey, 0, 255}, {grey, grey, 0, 255}}});
        CHECK(mip[0] == std::lround(expected * 255));
        CHECK(mip[1] == grey);
    }
}

TEST_CASE("hidden colour stays out of mips unless alpha is data") {
    const Picture half_hidden{1, 2, {{255, 0, 0, 254}, {0, 255, 0, 0}}};
    CHECK(smallest_mip(half_hidden) == Pixel{255, 0, 0, 127});
    CHECK(smallest_mip(half_hidden, {{"alpha", "data"}}) == Pixel{188, 188, 0, 127});
    CHECK(smallest_mip(half_hidden, {{"alpha", "ignore"}}) == Pixel{188, 188, 0, 255});
    CHECK(smallest_mip({2, 2, Pixels(4, {9, 99, 199, 0})}) == Pixel{9, 99, 199, 0});
}

TEST_CASE("every pixel of an odd size counts equally in the mips") {
    for (std::size_t lit = 0; lit < 35; ++lit) {
        Picture picture{7, 5, Pixels(35, {0, 0, 0, 255})};
        picture.pixels[lit][0] = 245;
        CHECK(smallest_mip(picture, {{"srgb", false}})[0] == 7);
    }
}

TEST_CASE("texture gives the same bytes on many threads") {
    const std::string file = jpeg(gradient(60, 50));
    const auto cook = [&] { return cook_texture("a.jpg", file).output; };
    std::array<std::future<std::string>, 4> outputs;
    for (auto& output : outputs) output = std::async(std::launch::async, cook);
    const std::string expected = cook();
    CHECK(expected.starts_with("DDS "));
    for (auto& output : outputs) CHECK((output.get() == expected));
}

}  // namespace kiln::tests
