#include "tests/processors/images.hpp"

#include <doctest/doctest.h>
#include <stb/stb_image_write.h>

#include <algorithm>
#include <cstring>

namespace kiln::tests {
namespace {

std::string write_with(auto writer, const Picture& picture, auto... options) {
    std::string file;
    stbi_write_func* append = [](void* user, void* data, int size) {
        static_cast<std::string*>(user)->append(static_cast<const char*>(data),
                                                static_cast<std::size_t>(size));
    };
    REQUIRE(writer(append, &file, picture.width, picture.height, 4, picture.pixels.data(), options...) != 0);
    return file;
}

}  // namespace

Picture gradient(int width, int height) {
    Picture picture{width, height};
    const auto byte = [](int value) { return static_cast<std::uint8_t>(value); };
    for (int y = 0; y < height; ++y) {
        for (int x = 0; x < width; ++x) {
            const int step = x + 2 * y;
            picture.pixels.push_back(
                {byte(20 + 2 * step), byte(200 - step), byte(90 + step), byte(255 - 3 * x)});
        }
    }
    return picture;
}

std::string png(const Picture& picture) {
    return write_with(stbi_write_png_to_func, picture, picture.width * 4);
}

std::string jpeg(const Picture& picture) {
    return write_with(stbi_write_jpg_to_func, picture, 95);
}

std::string packed_tga(const Picture& picture) {
    return write_with(stbi_write_tga_to_func, picture);
}

std::string bytes(std::initializer_list<int> values) {
    std::string result;
    for (const int value : values) result.push_back(static_cast<char>(value));
    return result;
}

std::uint64_t little_endian(std::string_view file, std::size_t offset, std::size_t width) {
    std::uint64_t value = 0;
    while (width-- > 0) value = value << 8 | static_cast<std::uint8_t>(file.at(offset + width));
    return value;
}

Result cook_texture(const std::string& input, const std::string& file, const Settings& settings,
                    const std::string& output) {
    return run({"texture", input, output, {{input, file}}, settings});
}

Pixels cooked_pixels(const std::string& input, const std::string& file, Settings settings) {
    constexpr std::size_t header_bytes = 148;
    settings["format"] = "rgba8";
    const Result result = cook_texture(input, file, settings);
    REQUIRE_MESSAGE(result.ok, result.errors);
    Pixels pixels((result.output.size() - header_bytes) / 4);
    std::memcpy(pixels.data(), &result.output[header_bytes], pixels.size() * 4);
    return pixels;
}

int largest_error(const Pixels& left, const Pixels& right, std::size_t channels) {
    REQUIRE(left.size() == right.size());
    int largest = 0;
    for (std::size_t index = 0; index < left.size(); ++index) {
        for (std::size_t channel = 0; channel < channels; ++channel) {
            largest = std::max(largest, std::abs(left[index][channel] - right[index][channel]));
        }
    }
    return largest;
}

}  // namespace kiln::tests
