// PNG. Read here so that libdeflate can inflate it, which is several times faster than what libpng uses.
#include "processors/texture/byte_reader.hpp"
#include "processors/texture/decode.hpp"
#include "processors/texture/png_filters.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <string>
#include <vector>

namespace kiln::processors::texture {
namespace {

enum ColourType : std::uint8_t { grey = 0, rgb = 2, indexed = 3, grey_alpha = 4, rgba = 6 };

struct Png {
    ByteReader file;
    Size size;
    std::size_t depth = 0;
    std::size_t channels = 0;
    std::uint8_t type = 0;
    bool interlaced = false;
    std::string_view palette;
    std::string_view transparency;
    std::string compressed;

    std::size_t row_bytes(std::size_t width) const { return (width * channels * depth + 7) / 8; }
};

void read_header(ByteReader chunk, Png& png) {
    const std::uint32_t width = chunk.big32();
    png.size = checked_size(width, chunk.big32());
    png.depth = chunk.byte();
    png.type = chunk.byte();
    constexpr std::array<std::size_t, 7> channels_by_type{1, 0, 3, 1, 2, 0, 4};
    png.channels = png.type <= rgba ? channels_by_type[png.type] : 0;
    if (png.channels == 0 || !std::has_single_bit(png.depth) || png.depth < (png.channels > 1 ? 8 : 1) ||
        png.depth > (png.type == indexed ? 8 : 16)) {
        chunk.corrupt("bad colour type or depth");
    }
    const std::uint32_t methods = chunk.big16();
    const std::uint8_t interlacing = chunk.byte();
    if (methods != 0 || interlacing > 1) chunk.corrupt("unknown compression, filter or interlace method");
    png.interlaced = interlacing == 1;
}

Png read_chunks(ByteReader file) {
    if (file.take(8) != "\x89PNG\r\n\x1A\n") file.corrupt("its line ends were converted as if it were text");
    Png png{.file = file};
    png.compressed.reserve(file.rest().size());
    for (std::string_view type; type != "IEND";) {
        const std::size_t length = file.big32();
        ByteReader chunk = file.section(4 + length);
        const std::string_view summed = chunk.rest();
        const std::uint32_t stored_sum = file.big32();
        type = chunk.take(4);
        // A lower-case initial marks a chunk that decoders may skip. Of those, only tRNS affects pixels.
        if ((type[0] & 0x20) != 0 && type != "tRNS") continue;

        if (type == "IHDR") read_header(chunk, png);
        if (libdeflate_crc32(0, summed.data(), summed.size()) != stored_sum)
            file.corrupt("a chunk has the wrong checksum");
        if (type == "PLTE") {
            png.palette = chunk.rest();
        } else if (type == "tRNS") {
            png.transparency = chunk.rest();
        } else if (type == "IDAT") {
            png.compressed.append(chunk.rest());
        } else if (type != "IHDR" && type != "IEND") {
            file.unsupported(type == "CgBI" ? "Apple's variant of" : "extended", "save it as plain PNG");
        }
    }
    if (png.channels == 0 || png.compressed.size() < 2) file.corrupt("it holds no picture");
    return png;
}

// Every `step`th pixel from `start`, across and down.
struct Pass {
    Size start;
    Size step;

    Size size(Size whole) const {
        const std::uint32_t width = (whole.width + step.width - 1 - start.width) / step.width;
        return {width, width == 0 ? 0 : (whole.height + step.height - 1 - start.height) / step.height};
    }
};

std::vector<Pass> passes_of(const Png& png) {
    if (!png.interlaced) return {{{0, 0}, {1, 1}}};
    return {{{0, 0}, {8, 8}}, {{4, 0}, {8, 8}}, {{0, 4}, {4, 8}}, {{2, 0}, {4, 4}},
            {{0, 2}, {2, 4}}, {{1, 0}, {2, 2}}, {{0, 1}, {1, 2}}};
}

// The rows of all passes, each after a byte that names its filter.
std::unique_ptr<std::uint8_t[]> inflate(const Png& png) {
    std::size_t needed = 0;
    for (const Pass& pass : passes_of(png)) {
        const Size size = pass.size(png.size);
        needed += size.height * (1 + png.row_bytes(size.width));
    }
    // Some writers add a little, which other readers ignore.
    const std::size_t room = needed + png.row_bytes(png.size.width) + filter_slack;
    auto rows = std::make_unique_for_overwrite<std::uint8_t[]>(room);
    const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater(
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    if (!inflater) throw std::bad_alloc();
    // zlib's header and checksum are skipped, since the chunks' checksums cover the same bytes.
    const std::string_view stream = std::string_view(png.compressed).substr(2);
    std::size_t inflated = 0;
    if (libdeflate_deflate_decompress(inflater.get(), stream.data(), stream.size(), rows.get(), room,
                                      &inflated) != LIBDEFLATE_SUCCESS) {
        png.file.corrupt("its compressed data is invalid");
    }
    if (inflated < needed) png.file.corrupt("its data ends before the picture is complete");
    return rows;
}

// The pixel for each value of a single channel of up to eight bits.
std::vector<Pixel> palette_of(const Png& png) {
    std::vector<Pixel> palette;
    ByteReader alphas(png.transparency, "PNG");
    if (png.type == indexed) {
        for (ByteReader colours(png.palette, "PNG"); colours.rest().size() >= 3;) {
            palette.push_back({colours.byte(), colours.byte(), colours.byte(),
                               alphas.rest().empty() ? std::uint8_t{255} : alphas.byte()});
        }
        return palette;
    }
    const std::size_t white = (std::size_t{1} << png.depth) - 1;
    for (std::size_t value = 0; value <= white; ++value) {
        const auto level = static_cast<std::uint8_t>(value * 255 / white);
        palette.push_back({level, level, level, 255});
    }
    if (alphas.rest().size() == 2) palette[alphas.big16() & white][3] = 0;
    return palette;
}

void look_up(const Png& png, std::span<const Pixel> palette, const std::uint8_t* in, std::span<Pixel> out) {
    const std::size_t depth = png.depth;
    for (std::size_t x = 0, bit = 0; x < out.size(); ++x, bit += depth) {
        const std::size_t index = (in[bit / 8] >> (8 - depth - bit % 8)) & ((1U << depth) - 1);
        if (index >= palette.size()) png.file.corrupt("a pixel is not in the palette");
        out[x] = palette[index];
    }
}

template <std::size_t Channels, class Value>
void copy_channels(const Png& png, const std::uint8_t* in, std::span<std::array<Value, 4>> out) {
    constexpr Value opaque = std::numeric_limits<Value>::max();
    constexpr bool coloured = Channels >= 3;
    constexpr bool has_alpha = Channels % 2 == 0;
    for (std::array<Value, 4>& pixel : out) {
        const auto at = [in](std::size_t channel) {
            return static_cast<Value>(sizeof(Value) == 1 ? in[channel]
                                                         : in[2 * channel] << 8 | in[2 * channel + 1]);
        };
        pixel = {at(0), at(coloured ? 1 : 0), at(coloured ? 2 : 0), has_alpha ? at(Channels - 1) : opaque};
        in += Channels * sizeof(Value);
    }
    if (has_alpha || png.transparency.size() != 2 * Channels) return;
    ByteReader key(png.transparency, "PNG");
    std::array<Value, 4> hidden{0, 0, 0, opaque};
    for (std::size_t channel = 0; channel < 3; ++channel)
        hidden[channel] = channel < Channels ? static_cast<Value>(key.big16()) : hidden[0];
    for (std::array<Value, 4>& pixel : out) {
        if (pixel == hidden) pixel[3] = 0;
    }
}

template <class Value>
void expand(const Png& png, const std::uint8_t* in, std::span<std::array<Value, 4>> out) {
    if (png.type == rgba && sizeof(Value) == 1) {
        std::memcpy(out.data(), in, out.size_bytes());
        return;
    }
    constexpr std::array by_channels{copy_channels<1, Value>, copy_channels<2, Value>,
                                     copy_channels<3, Value>, copy_channels<4, Value>};
    by_channels[png.channels - 1](png, in, out);
}

// `expand_row(bytes, pixels)` widens one row of the file to RGBA.
template <class T>
Raster<T> read_rows(const Png& png, auto expand_row) {
    const std::unique_ptr<std::uint8_t[]> rows = inflate(png);
    const std::vector<std::uint8_t> zeros(png.row_bytes(png.size.width) + filter_slack);
    std::vector<T> scattered(png.interlaced ? png.size.width : 0);
    Raster<T> image(png.size);
    std::uint8_t* next = rows.get();
    for (const Pass& pass : passes_of(png)) {
        const Size size = pass.size(png.size);
        const std::uint8_t* above = zeros.data();
        for (std::size_t y = 0; y < size.height; ++y) {
            const std::span row(next + 1, png.row_bytes(size.width));
            if (!unfilter(*next, row, above, png.row_bytes(1))) png.file.corrupt("unknown row filter");
            above = row.data();
            next += 1 + row.size();

            const std::span<T> out = image.row(pass.start.height + y * pass.step.height);
            expand_row(row.data(), png.interlaced ? std::span(scattered).first(size.width) : out);
            for (std::size_t x = 0; png.interlaced && x < size.width; ++x)
                out[pass.start.width + x * pass.step.width] = scattered[x];
        }
    }
    return image;
}

}  // namespace

Source decode_png(std::string_view bytes) {
    const Png png = read_chunks({bytes, "PNG"});
    const auto direct = [&](const std::uint8_t* in, auto out) { expand(png, in, out); };
    if (png.depth == 16) return read_rows<DeepPixel>(png, direct);
    if (png.channels > 1) return read_rows<Pixel>(png, direct);
    const std::vector<Pixel> palette = palette_of(png);
    return read_rows<Pixel>(
        png, [&](const std::uint8_t* in, std::span<Pixel> out) { look_up(png, palette, in, out); });
}

}  // namespace kiln::processors::texture
