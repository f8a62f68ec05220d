#include "processors/sound/container.hpp"

#include "processors/sound/vorbis.hpp"

#include <fmt/core.h>

#include <stdexcept>

namespace kiln::processors::sound {
namespace {

std::uint64_t little_endian(std::string_view bytes) {
    std::uint64_t value = 0;
    for (std::size_t i = bytes.size(); i-- > 0;) value = value << 8 | static_cast<unsigned char>(bytes[i]);
    return value;
}

// Each digit holds `bits` bits.
std::uint64_t big_endian(std::string_view digits, int bits) {
    std::uint64_t value = 0;
    for (const char digit : digits) value = value << bits | static_cast<unsigned char>(digit);
    return value;
}

Tags parse_comments(std::string_view block) {
    const auto take = [&](std::uint64_t count) {
        if (count > block.size()) throw std::runtime_error("the file's tags are damaged");
        const std::string_view taken = block.substr(0, count);
        block.remove_prefix(count);
        return taken;
    };
    take(little_endian(take(4)));  // The encoder's name
    Tags tags;
    for (std::uint64_t left = little_endian(take(4)); left > 0; --left) {
        const std::string_view comment = take(little_endian(take(4)));
        const std::size_t equals = comment.find('=');
        std::string key(comment.substr(0, equals));
        for (char& letter : key) {
            if (letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
        }
        tags.emplace(key, comment.substr(equals + 1));
    }
    return tags;
}

void check_wav(InputFile& file, std::uint64_t offset) {
    std::uint64_t long_size = 0;
    for (offset += 12; offset + 8 <= file.size();) {
        const std::string id(file.read(offset, 4));
        std::uint64_t size = little_endian(file.read(offset + 4, 4));
        offset += 8;
        if (id == "ds64") long_size = little_endian(file.read(offset + 8, 8));
        if (id == "data") {
            // A program that wrote to a pipe could not go back, and left a size near 2 or 4 GiB.
            if ((size & 0x7FFFFFFF) >= 0x7FFF0000 - 0x10000) size = long_size;
            if (size <= file.size() - offset) return;
            throw std::runtime_error(fmt::format(
                "the file is truncated: it has {} of its {} bytes of samples", file.size() - offset, size));
        }
        offset += size + size % 2;
    }
}

Tags inspect_flac(InputFile& file, std::uint64_t offset) {
    constexpr std::uint64_t last_block = 0x80, comment_block = 4;
    Tags tags;
    offset += 4;
    for (std::uint64_t type = 0; type < last_block;) {
        type = big_endian(file.read(offset, 1), 8);
        const std::uint64_t size = big_endian(file.read(offset + 1, 3), 8);
        offset += 4 + size;
        if (offset > file.size()) throw std::runtime_error("the file is truncated: it ends in its header");
        if (type % last_block == comment_block) tags = parse_comments(file.read(offset - size, size));
    }
    return tags;
}

}  // namespace

Tags inspect_container(InputFile& file) {
    if (file.size() == 0) throw std::runtime_error("the file is empty");
    // Music players put ID3 tags before any format.
    const std::uint64_t start = file.read(0, 3) == "ID3" ? 10 + big_endian(file.read(6, 4), 7) : 0;
    const std::string magic(file.read(start, 4));
    if (magic == "OggS") return parse_comments(check_vorbis(file));
    if (magic == "fLaC") return inspect_flac(file, start);
    if (magic != "RIFF" && magic != "RF64") throw std::runtime_error("not a WAV, FLAC or Ogg Vorbis file");
    check_wav(file, start);
    return {};
}

}  // namespace kiln::processors::sound
