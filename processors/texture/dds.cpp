// DDS: a DDS_HEADER, a DDS_HEADER_DXT10 if the format needs one, then the levels, largest first.
#include "processors/texture/container.hpp"

namespace kiln::processors::texture {
namespace {

constexpr std::uint32_t header_bytes = 124;
constexpr std::uint32_t pixel_format_bytes = 32;

constexpr std::uint32_t has_caps_size_and_format = 0x1007;
constexpr std::uint32_t has_pitch = 0x8;
constexpr std::uint32_t has_mip_count = 0x20000;
constexpr std::uint32_t has_linear_size = 0x80000;
constexpr std::uint32_t has_four_cc = 0x4;

constexpr std::uint32_t caps_texture = 0x1000;
constexpr std::uint32_t caps_mip_chain = 0x400008;
constexpr std::uint32_t two_dimensional = 3;

}  // namespace

void write_dds(const EncodedTexture& texture, const Sink& write) {
    const Format& format = texture.format;
    const bool compressed = format.is_compressed();
    const std::uint32_t flags =
        has_caps_size_and_format | has_mip_count | (compressed ? has_linear_size : has_pitch);
    const std::size_t pitch = texture.levels[0].size() / (compressed ? 1 : texture.size.height);

    std::string header = "DDS ";
    append_fields(
        header, 4,
        {header_bytes, flags, texture.size.height, texture.size.width, pitch, 0, texture.levels.size()});
    header.append(44, '\0');  // Reserved
    append_fields(header, 4, {pixel_format_bytes, has_four_cc});
    header.append(format.four_cc);
    header.append(20, '\0');  // Bit count and masks
    append_fields(header, 4, {caps_texture | (texture.levels.size() > 1 ? caps_mip_chain : 0), 0, 0, 0, 0});
    if (format.four_cc == "DX10") {
        constexpr std::uint32_t array_size = 1;
        append_fields(header, 4,
                      {format.dxgi.choose(texture.encoding.srgb), two_dimensional, 0, array_size, 0});
    }
    write(header);
    for (const std::string& level : texture.levels) write(level);
}

}  // namespace kiln::processors::texture
