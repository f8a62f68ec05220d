#include "processors/texture/format.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace kiln::processors::texture {
namespace {

// DDS has no published codes for ASTC.
Format astc(std::string_view name, Size block, std::uint32_t vulkan) {
    return {name, encode_astc, block, 16, "", {}, {vulkan, vulkan + 1}, 162, {Channel::red}, true};
}

}  // namespace

std::size_t Format::bytes(Size size) const {
    const Size blocks{(size.width + block.width - 1) / block.width,
                      (size.height + block.height - 1) / block.height};
    return blocks.area() * block_bytes;
}

const Format& format_named(std::string_view name) {
    using enum Channel;
    // BC1 to BC5 go by their older DDS names, because common readers refuse them under DX10.
    static const std::vector<Format> formats{
        {"rgba8", encode_rgba8, {1, 1}, 4, "DX10", {28, 29}, {37, 43}, 1, {red, green, blue, alpha}, true},
        {"rgba16f", nullptr, {1, 1}, 8, "DX10", {10}, {97}, 1, {red, green, blue, alpha}, true},
        {"bc1", encode_bc1, {4, 4}, 8, "DXT1", {}, {131, 132}, 128, {red}, false},
        {"bc3", encode_bc3, {4, 4}, 16, "DXT5", {}, {137, 138}, 130, {alpha, red}, true},
        {"bc4", encode_bc4, {4, 4}, 8, "ATI1", {}, {139}, 131, {red}, false},
        {"bc5", encode_bc5, {4, 4}, 16, "ATI2", {}, {141}, 132, {red, green}, false},
        {"bc7", encode_bc7, {4, 4}, 16, "DX10", {98, 99}, {145, 146}, 134, {red}, true},
        astc("astc4x4", {4, 4}, 157),
        astc("astc5x4", {5, 4}, 159),
        astc("astc5x5", {5, 5}, 161),
        astc("astc6x5", {6, 5}, 163),
        astc("astc6x6", {6, 6}, 165),
        astc("astc8x5", {8, 5}, 167),
        astc("astc8x6", {8, 6}, 169),
        astc("astc8x8", {8, 8}, 171),
    };
    const auto found = std::ranges::find(formats, name, &Format::name);
    if (found == formats.end()) throw std::invalid_argument("unknown format '" + std::string(name) + "'");
    return *found;
}

}  // namespace kiln::processors::texture
