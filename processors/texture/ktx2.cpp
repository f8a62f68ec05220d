// KTX 2.0: header, level index, data format descriptor, key/value data, then the levels, smallest first.
#include "processors/texture/container.hpp"

#include <bit>
#include <numeric>
#include <ranges>

namespace kiln::processors::texture {
namespace {

constexpr std::size_t header_bytes = 80;
constexpr std::size_t level_entry_bytes = 24;

void pad(std::string& bytes, std::size_t alignment) {
    bytes.resize((bytes.size() + alignment - 1) / alignment * alignment);
}

// One basic descriptor block, as the Khronos Data Format Specification lays it out.
std::string descriptor(const Format& format, bool srgb) {
    constexpr std::uint32_t version = 2;
    constexpr std::uint32_t bt709_primaries = 1;
    constexpr std::uint32_t straight_alpha = 0;
    constexpr std::uint32_t linear_sample = 0x10;
    constexpr std::uint32_t signed_float_sample = 0xC0;
    const std::uint32_t transfer = srgb ? 2 : 1;
    const std::size_t block_size = 24 + 16 * format.channels.size();

    std::string out;
    append_fields(out, 4, {4 + block_size, 0});  // Vendor and type 0: Khronos, basic
    append_fields(out, 2, {version, block_size});
    append_fields(out, 1, {format.colour_model, bt709_primaries, transfer, straight_alpha});
    append_fields(out, 1, {format.block.width - 1, format.block.height - 1, 0, 0});
    append_fields(out, 8, {format.block_bytes});  // Only the first plane is used

    const std::size_t bits = format.block_bytes * 8 / format.channels.size();
    // What stands for -1 and 1 in a float, or for 0 and 1 in an integer.
    const std::uint64_t lower = format.is_float() ? std::bit_cast<std::uint32_t>(-1.0F) : 0;
    const std::uint64_t upper = format.is_float() ? std::bit_cast<std::uint32_t>(1.0F)
                                                  : (std::uint64_t{1} << std::min<std::size_t>(bits, 32)) - 1;
    for (std::size_t index = 0; index < format.channels.size(); ++index) {
        const Channel channel = format.channels[index];
        const std::uint32_t qualifiers = format.is_float()                   ? signed_float_sample
                                         : srgb && channel == Channel::alpha ? linear_sample
                                                                             : 0;
        append_fields(out, 2, {index * bits});
        append_fields(out, 1, {bits - 1, static_cast<std::uint32_t>(channel) | qualifiers});
        append_fields(out, 4, {0, lower, upper});  // The first is the position
    }
    return out;
}

// Sorted by key, as the specification requires.
std::string key_values(Encoding encoding) {
    using namespace std::string_view_literals;
    std::string out;
    const auto add = [&](std::string_view entry) {
        append_fields(out, 4, {entry.size()});
        pad(out.append(entry), 4);
    };
    if (encoding.packed_normals) add("KTXswizzle\0ag01\0"sv);
    // No version, so that a new Kiln does not change every texture.
    add("KTXwriter\0Kiln\0"sv);
    return out;
}

}  // namespace

void write_ktx2(const EncodedTexture& texture, const Sink& write) {
    const Format& format = texture.format;
    const std::string description = descriptor(format, texture.encoding.srgb);
    const std::string metadata = key_values(texture.encoding);
    const std::size_t description_offset = header_bytes + level_entry_bytes * texture.levels.size();

    std::string head = "\xABKTX 20\xBB\r\n\x1A\n";
    const std::uint32_t type_size = format.is_float() ? 2 : 1;
    constexpr std::uint32_t faces = 1;
    append_fields(
        head, 4,
        {format.vulkan.choose(texture.encoding.srgb), type_size, texture.size.width, texture.size.height});
    append_fields(head, 4, {0, 0, faces, texture.levels.size(), 0});  // No depth, layers or supercompression
    append_fields(
        head, 4,
        {description_offset, description.size(), description_offset + description.size(), metadata.size()});
    head.resize(description_offset);
    // Levels are whole blocks, so once the first is aligned all are.
    pad(head.append(description).append(metadata), std::lcm(format.block_bytes, 4U));

    std::size_t offset = head.size();
    for (const std::string& level : texture.levels) offset += level.size();
    std::string index;
    for (const std::string& level : texture.levels) {
        offset -= level.size();
        append_fields(index, 8, {offset, level.size(), level.size()});
    }
    write(head.replace(header_bytes, index.size(), index));
    for (const std::string& level : std::views::reverse(texture.levels)) write(level);
}

}  // namespace kiln::processors::texture
