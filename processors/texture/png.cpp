// PNG. stb ignores checksums, so the chunks are verified before it sees them.
#include "processors/texture/byte_reader.hpp"
#include "processors/texture/decode.hpp"
#include "processors/texture/stb.hpp"

#include <boost/crc.hpp>

namespace kiln::processors::texture {
namespace {

void check_chunks(ByteReader file) {
    if (file.take(8) != "\x89PNG\r\n\x1A\n") file.corrupt("its line ends were converted as if it were text");
    for (std::string_view type; type != "IEND";) {
        const std::size_t length = file.big32();
        ByteReader chunk = file.section(4 + length);
        const std::string_view summed = chunk.rest();
        const std::uint32_t stored_sum = file.big32();
        type = chunk.take(4);
        // A lower-case initial marks a chunk that decoders may skip. Of those, only tRNS affects pixels.
        if ((type[0] & 0x20) != 0 && type != "tRNS") continue;

        if (type == "IHDR") {
            const std::uint32_t width = chunk.big32();
            checked_size(width, chunk.big32());
        }
        boost::crc_32_type sum;
        sum.process_bytes(summed.data(), summed.size());
        if (sum.checksum() != stored_sum) file.corrupt("a chunk has the wrong checksum");
        if (type != "IHDR" && type != "PLTE" && type != "tRNS" && type != "IDAT" && type != "IEND") {
            file.unsupported(type == "CgBI" ? "Apple's variant of" : "extended", "save it as plain PNG");
        }
    }
}

}  // namespace

Image decode_png(std::string_view bytes) {
    const ByteReader file(bytes, "PNG");
    check_chunks(file);
    std::optional<Image> image = stb_decode(bytes);
    if (!image) file.corrupt(stb_failure());
    return std::move(*image);
}

}  // namespace kiln::processors::texture
