// Radiance HDR. Not left to stb, which pads a short file and never finishes some.
#include "processors/texture/byte_reader.hpp"
#include "processors/texture/decode.hpp"

#include <algorithm>
#include <charconv>

namespace kiln::processors::texture {
namespace {

constexpr std::string_view remedy = "save it as RGBE with the top row first";

struct Axis {
    char sign;
    char name;
    std::uint32_t length;
};

// Consumes such as "-Y 512 ".
Axis read_axis(const ByteReader& file, std::string_view& line) {
    constexpr std::string_view cause = "its header has no size";
    if (line.size() < 4 || (line[0] != '-' && line[0] != '+')) file.corrupt(cause);
    Axis axis{line[0], line[1], 0};
    const auto skip_spaces = [&](std::size_t from) {
        line.remove_prefix(std::min(line.find_first_not_of(' ', from), line.size()));
    };
    skip_spaces(2);
    const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), axis.length);
    if (error != std::errc{}) file.corrupt(cause);
    skip_spaces(static_cast<std::size_t>(end - line.data()));
    return axis;
}

void check_run(const ByteReader& file, std::size_t count, std::size_t room) {
    if (count == 0 || count > room) file.corrupt("a run does not fit its row");
}

// Each of a pixel's four bytes has runs of its own.
void read_planes(ByteReader& file, std::span<HdrPixel> row) {
    if ((file.big32() & 0xFFFF) != row.size()) file.corrupt("a row has the wrong length");
    for (std::size_t plane = 0; plane < 4; ++plane) {
        char* out = reinterpret_cast<char*>(row.data()) + plane;
        for (std::size_t x = 0; x < row.size();) {
            const std::size_t code = file.byte();
            const bool repeats = code > 128;
            const std::size_t count = repeats ? code - 128 : code;
            check_run(file, count, row.size() - x);
            const std::string_view values = file.take(repeats ? 1 : count);
            for (std::size_t index = 0; index < count; ++index) out[4 * x++] = values[repeats ? 0 : index];
        }
    }
}

// Mantissas of 1, 1, 1 repeat the last pixel, and each such mark in a row counts 256 times the last.
void read_pixels(ByteReader& file, std::span<HdrPixel> row) {
    std::size_t unit = 1;
    for (std::size_t x = 0; x < row.size();) {
        const HdrPixel pixel{{file.byte(), file.byte(), file.byte()}, file.byte()};
        if (x == 0 || pixel.mantissas != std::array<std::uint8_t, 3>{1, 1, 1}) {
            row[x++] = pixel;
            unit = 1;
            continue;
        }
        const std::size_t count = pixel.exponent * unit;
        if (unit > row.size() || count > 0) check_run(file, count, row.size() - x);
        std::ranges::fill(row.subspan(x, count), row[x - 1]);
        x += count;
        unit *= 256;
    }
}

}  // namespace

HdrImage decode_hdr(std::string_view bytes) {
    ByteReader file(bytes, "HDR");
    for (std::string_view line = file.line(); !line.empty(); line = file.line()) {
        if (line == "\r") file.corrupt("its line ends were converted as if it were text");
        if (line.starts_with("FORMAT=32-bit_rle_xyze")) file.unsupported("XYZE", remedy);
    }
    std::string_view line = file.line();
    const Axis down = read_axis(file, line);
    const Axis across = read_axis(file, line);
    if (down.name != 'Y' || across.name != 'X') file.unsupported("rotated", remedy);

    HdrImage image(checked_size(across.length, down.length));
    for (std::size_t y = 0; y < down.length; ++y) {
        const std::span<HdrPixel> row = image.row(down.sign == '-' ? y : down.length - 1 - y);
        file.require(4);
        const bool planar =
            row.size() >= 8 && file.rest().starts_with("\2\2") && (file.rest()[2] & 0x80) == 0;
        (planar ? read_planes : read_pixels)(file, row);
        if (across.sign == '-') std::ranges::reverse(row);
    }
    return image;
}

}  // namespace kiln::processors::texture
