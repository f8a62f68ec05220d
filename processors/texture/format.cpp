#include "processors/texture/format.hpp"

#include "processors/texture/encode.hpp"

#include <algorithm>
#include <stdexcept>

namespace kiln::processors::texture {

bool Format::holds_alpha() const {
    return std::ranges::find(channels, Channel::alpha) != channels.end();
}

const Format& format_named(std::string_view name) {
    using enum Channel;
    // BC1 to BC5 go by their older DDS names, because common readers refuse them under DX10.
    static const std::array<Format, 5> formats{{
        {"rgba8", encode_rgba8, 1, 4, "DX10", {28, 29}, {37, 43}, 1, {red, green, blue, alpha}},
        {"bc1", encode_bc1, 4, 8, "DXT1", {}, {131, 132}, 128, {red}},
        {"bc3", encode_bc3, 4, 16, "DXT5", {}, {137, 138}, 130, {alpha, red}},
        {"bc4", encode_bc4, 4, 8, "ATI1", {}, {139}, 131, {red}},
        {"bc5", encode_bc5, 4, 16, "ATI2", {}, {141}, 132, {red, green}},
    }};
    const auto found = std::ranges::find(formats, name, &Format::name);
    if (found == formats.end()) throw std::invalid_argument("unknown format '" + std::string(name) + "'");
    return *found;
}

}  // namespace kiln::processors::texture
