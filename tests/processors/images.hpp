// Makes image files for the texture tests, and reads cooked textures back.
#pragma once

#include "tests/processors/host.hpp"

#include <array>

namespace kiln::tests {

using Pixel = std::array<std::uint8_t, 4>;
using Pixels = std::vector<Pixel>;

struct Picture {
    int width = 0;
    int height = 0;
    Pixels pixels;
};

// Smooth, and different in each channel.
Picture gradient(int width, int height);

std::string png(const Picture& picture);
std::string jpeg(const Picture& picture);
std::string packed_tga(const Picture& picture);

std::string bytes(std::initializer_list<int> values);
std::uint64_t little_endian(std::string_view file, std::size_t offset, std::size_t width = 4);

Result cook_texture(const std::string& input, const std::string& file, const Settings& settings = {},
                    const std::string& output = "a.dds");

// Cooks to rgba8, and returns the pixels of every level, largest first.
Pixels cooked_pixels(const std::string& input, const std::string& file,
                     Settings settings = {{"mips", false}});

// The largest difference in any of the first `channels`.
int largest_error(const Pixels& left, const Pixels& right, std::size_t channels = 4);

}  // namespace kiln::tests
