// Describes textures, shaders and sounds from their headers, which are those of their standards.
#include "coordinator/inspect/bounds.hpp"
#include "coordinator/inspect/describe.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

namespace kiln::inspect {
namespace {

using Word = std::uint32_t;

std::string name_of(Word code, const std::map<Word, std::string>& names) {
    return names.contains(code) ? names.at(code) : fmt::format("number {}", code);
}

std::string vulkan_format(Word code) {
    constexpr Word first_astc = 157;
    constexpr std::array astc_blocks = {"4x4", "5x4", "5x5", "6x5", "6x6", "8x5", "8x6", "8x8"};
    if (const Word place = code - first_astc; place < 2 * astc_blocks.size())
        return fmt::format("astc{}{}", astc_blocks.at(place / 2), place % 2 == 1 ? ", sRGB" : "");
    return name_of(code, {{37, "rgba8"},
                          {43, "rgba8, sRGB"},
                          {97, "rgba16f"},
                          {131, "bc1"},
                          {132, "bc1, sRGB"},
                          {137, "bc3"},
                          {138, "bc3, sRGB"},
                          {139, "bc4"},
                          {141, "bc5"},
                          {145, "bc7"},
                          {146, "bc7, sRGB"}});
}

std::string direct3d_format(std::string_view bytes) {
    const std::string_view code = part_of(bytes, 84, 4);
    const std::map<std::string_view, std::string_view> classic = {
        {"DXT1", "bc1"}, {"DXT5", "bc3"}, {"ATI1", "bc4"}, {"ATI2", "bc5"}};
    if (code != "DX10") return std::string(classic.contains(code) ? classic.at(code) : code);
    return name_of(read<Word>(bytes, 128),
                   {{10, "rgba16f"}, {28, "rgba8"}, {29, "rgba8, sRGB"}, {98, "bc7"}, {99, "bc7, sRGB"}});
}

std::string texture_text(std::string_view container, std::string_view format, Word width, Word height,
                         Word levels) {
    return fmt::format("{} texture\n  format: {}\n  size: {} x {}\n  levels: {}\n", container, format, width,
                       height, std::max(levels, 1U));
}

std::string describe_dds(std::string_view bytes) {
    const std::string format = direct3d_format(bytes);
    const auto height = read<Word>(bytes, 12), width = read<Word>(bytes, 16), levels = read<Word>(bytes, 28);
    expect(levels <= 32);
    // The header gives no length, so that is worked out for the formats that Kiln writes.
    const std::map<std::string, unsigned> bits_by_format = {
        {"rgba8", 32}, {"rgba16f", 64}, {"bc1", 4}, {"bc3", 8}, {"bc4", 4}, {"bc5", 8}, {"bc7", 8}};
    if (const auto bits = bits_by_format.find(format.substr(0, format.find(',')));
        bits != bits_by_format.end()) {
        const std::uint64_t block = format.starts_with("bc") ? 4 : 1;
        const auto padded = [&](Word side) { return (std::max(side, 1U) + block - 1) / block * block; };
        std::uint64_t size = part_of(bytes, 84, 4) == "DX10" ? 148 : 128;
        for (Word level = 0; level < std::max(levels, 1U); ++level)
            size += padded(width >> level) * padded(height >> level) * bits->second / 8;
        expect(size <= bytes.size());
    }
    return texture_text("DDS", format, width, height, levels);
}

std::string describe_ktx2(std::string_view bytes) {
    // The largest level is last in the file, and first in its index.
    part_of(bytes, read<std::uint64_t>(bytes, 80), read<std::uint64_t>(bytes, 88));
    std::string text = texture_text("KTX2", vulkan_format(read<Word>(bytes, 12)), read<Word>(bytes, 20),
                                    read<Word>(bytes, 24), read<Word>(bytes, 40));
    const std::string_view pairs = part_of(bytes, read<Word>(bytes, 56), read<Word>(bytes, 60));
    for (std::size_t offset = 0; offset < pairs.size();) {
        const std::string_view pair = part_of(pairs, offset + 4, read<Word>(pairs, offset));
        constexpr std::string_view swizzle = "KTXswizzle";
        if (pair.starts_with(swizzle))
            text += fmt::format("  swizzle: {}\n", part_of(pair, swizzle.size() + 1, 4));
        offset += 4 + (pair.size() + 3) / 4 * 4;
    }
    return text;
}

// Calls `visit` with each Ogg page's sample position and payload.
void for_each_page(std::string_view bytes,
                   const std::function<void(std::uint64_t, std::string_view)>& visit) {
    constexpr std::size_t header_size = 27;
    constexpr unsigned last_page_flag = 4;
    for (bool is_last = false; !is_last;) {
        expect(bytes.starts_with("OggS"));
        is_last = (read<std::uint8_t>(bytes, 5) & last_page_flag) != 0;
        const std::string_view lengths =
            part_of(bytes, header_size, read<std::uint8_t>(bytes, header_size - 1));
        std::size_t size = 0;
        for (const char length : lengths) size += static_cast<std::uint8_t>(length);
        visit(read<std::uint64_t>(bytes, 6), part_of(bytes, header_size + lengths.size(), size));
        bytes.remove_prefix(header_size + lengths.size() + size);
    }
}

std::string opus_tags(std::string_view packet) {
    std::string text;
    std::uint64_t offset = 12 + std::uint64_t{read<Word>(packet, 8)};
    for (Word left = read<Word>(packet, std::exchange(offset, offset + 4)); left > 0; --left) {
        const std::string_view tag = part_of(packet, offset + 4, read<Word>(packet, offset));
        text += fmt::format("  tag: {}\n", tag);
        offset += 4 + tag.size();
    }
    return text;
}

}  // namespace

std::optional<std::string> describe_texture(std::string_view bytes) {
    if (bytes.starts_with("DDS ")) return describe_dds(bytes);
    if (bytes.starts_with("\xABKTX 20\xBB")) return describe_ktx2(bytes);
    return std::nullopt;
}

std::optional<std::string> describe_shader(std::string_view bytes) {
    constexpr Word entry_point = 15, function_end = 56;
    if (!bytes.starts_with("\x03\x02\x23\x07")) return std::nullopt;
    const auto version = read<Word>(bytes, 4);
    std::string text = fmt::format("SPIR-V shader\n  version: {}.{}\n", version >> 16, version >> 8 & 0xFF);
    std::size_t count = 0;
    bool ends_function = false;
    for (std::size_t offset = 20; offset < bytes.size(); ++count) {
        const auto head = read<Word>(bytes, offset);
        const std::string_view instruction = part_of(bytes, offset, std::max<std::size_t>(head >> 16, 1) * 4);
        offset += instruction.size();
        ends_function = (head & 0xFFFF) == function_end;
        if ((head & 0xFFFF) != entry_point || instruction.size() < 16) continue;
        const std::string stage = name_of(read<Word>(instruction, 4), {{0, "vertex"},
                                                                       {1, "tessellation control"},
                                                                       {2, "tessellation evaluation"},
                                                                       {3, "geometry"},
                                                                       {4, "fragment"},
                                                                       {5, "compute"},
                                                                       {5267, "task"},
                                                                       {5268, "mesh"},
                                                                       {5313, "ray generation"},
                                                                       {5314, "intersection"},
                                                                       {5315, "any hit"},
                                                                       {5316, "closest hit"},
                                                                       {5317, "miss"},
                                                                       {5318, "callable"},
                                                                       {5364, "task"},
                                                                       {5365, "mesh"}});
        text += fmt::format("  entry point: {} ({})\n",
                            instruction.substr(12, instruction.find('\0', 12) - 12), stage);
    }
    expect(ends_function);
    return text + fmt::format("  instructions: {}\n", count);
}

std::optional<std::string> describe_sound(std::string_view bytes) {
    constexpr double opus_rate = 48000;
    if (!bytes.starts_with("OggS") || bytes.substr(0, 64).find("OpusHead") == std::string_view::npos)
        return std::nullopt;
    std::string_view head;
    std::string tags;
    std::uint64_t samples = 0;
    for_each_page(bytes, [&](std::uint64_t position, std::string_view payload) {
        // Headers have the position 0, and a page on which no packet ends has all ones.
        if (position != ~std::uint64_t{0}) samples = position;
        if (head.empty()) {
            head = payload;
        } else if (samples == 0) {
            tags += payload;
        }
    });
    const double seconds =
        std::max(0.0, static_cast<double>(samples) - read<std::uint16_t>(head, 10)) / opus_rate;
    std::string text = fmt::format("Ogg Opus sound\n  channels: {}\n  seconds: {:.3f}\n",
                                   read<std::uint8_t>(head, 9), seconds);
    if (seconds > 0)
        text += fmt::format("  kbit/s: {:.0f}\n", static_cast<double>(bytes.size()) * 8 / 1000 / seconds);
    return text + opus_tags(tags);
}

}  // namespace kiln::inspect
