// Writes encoded levels as a DDS or KTX2 file.
#pragma once

#include "processors/texture/format.hpp"

#include <functional>
#include <initializer_list>
#include <string>

namespace kiln::processors::texture {

struct EncodedTexture {
    const Format& format;
    Size size;
    Encoding encoding;
    std::vector<std::string> levels;  // Largest first
};

// Takes a file piece by piece, so that the levels are not copied.
using Sink = std::function<void(std::string_view)>;

void write_dds(const EncodedTexture& texture, const Sink& write);
void write_ktx2(const EncodedTexture& texture, const Sink& write);

// Appends little-endian fields of `width` bytes each.
inline void append_fields(std::string& out, std::size_t width, std::initializer_list<std::uint64_t> fields) {
    for (const std::uint64_t field : fields) {
        for (std::size_t byte = 0; byte < width; ++byte)
            out.push_back(static_cast<char>(field >> (8 * byte)));
    }
}

}  // namespace kiln::processors::texture
