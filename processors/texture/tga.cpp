// TGA. Not left to stb, which pads a short file and misreads mirrored images and offset palettes.
#include "processors/texture/byte_reader.hpp"
#include "processors/texture/decode.hpp"

#include <algorithm>
#include <span>
#include <vector>

namespace kiln::processors::texture {
namespace {

enum class Kind { indexed = 1, colour = 2, grey = 3 };

constexpr std::uint32_t run_length_flag = 8;
constexpr std::uint32_t alpha_bits_mask = 0x0F;
constexpr std::uint32_t right_to_left = 0x10;
constexpr std::uint32_t top_to_bottom = 0x20;
constexpr std::size_t longest_packet = 128;

Pixel read_colour(ByteReader& file, std::uint32_t bits) {
    if (bits == 15 || bits == 16) {
        // Programs disagree on what the top bit means, so it is not taken for alpha.
        const std::uint32_t packed = file.little16();
        const auto widen = [&](int shift) {
            return static_cast<std::uint8_t>((packed >> shift & 31) * 255 / 31);
        };
        return {widen(10), widen(5), widen(0), 255};
    }
    if (bits != 24 && bits != 32) file.corrupt("bad colour depth");
    Pixel pixel{file.byte(), file.byte(), file.byte(), bits == 32 ? file.byte() : std::uint8_t{255}};
    std::swap(pixel[0], pixel[2]);
    return pixel;
}

struct Layout {
    Kind kind = Kind::colour;
    std::uint32_t bits = 0;
    std::uint32_t first_index = 0;
    std::vector<Pixel> palette;

    Pixel read(ByteReader& file) const {
        if (kind == Kind::colour) return read_colour(file, bits);
        if (bits != 8 && bits != 16) file.corrupt("bad colour depth");
        if (kind == Kind::grey) {
            const std::uint8_t grey = file.byte();
            return {grey, grey, grey, bits == 16 ? file.byte() : std::uint8_t{255}};
        }
        const std::uint32_t entry = (bits == 16 ? file.little16() : file.byte()) - first_index;
        if (entry >= palette.size()) file.corrupt("a pixel is not in the palette");
        return palette[entry];
    }
};

void read_packets(ByteReader& file, const Layout& layout, std::span<Pixel> pixels) {
    while (!pixels.empty()) {
        const std::uint8_t packet = file.byte();
        const std::size_t count = packet % longest_packet + 1;
        if (count > pixels.size()) file.corrupt("a run goes past the last pixel");
        if (packet >= longest_packet) {
            std::ranges::fill(pixels.first(count), layout.read(file));
        } else {
            for (Pixel& pixel : pixels.first(count)) pixel = layout.read(file);
        }
        pixels = pixels.subspan(count);
    }
}

void apply_descriptor(Image& image, std::uint32_t descriptor) {
    const std::size_t height = image.size.height;
    if ((descriptor & right_to_left) != 0) {
        for (std::size_t y = 0; y < height; ++y) std::ranges::reverse(image.row(y));
    }
    if ((descriptor & top_to_bottom) == 0) {
        for (std::size_t y = 0; y < height / 2; ++y) {
            std::ranges::swap_ranges(image.row(y), image.row(height - 1 - y));
        }
    }
    // Many programs write real alpha without declaring it, so it is padding only if it is all zero.
    if ((descriptor & alpha_bits_mask) == 0 &&
        std::ranges::all_of(image.pixels, [](const Pixel& pixel) { return pixel[3] == 0; })) {
        for (Pixel& pixel : image.pixels) pixel[3] = 255;
    }
}

}  // namespace

Image decode_tga(std::string_view bytes) {
    ByteReader file(bytes, "TGA");
    const std::size_t id_length = file.byte();
    const std::uint32_t has_palette = file.byte();
    const std::uint32_t type = file.byte();
    const std::uint32_t kind = type & ~run_length_flag;
    if (has_palette > 1 || kind < 1 || kind > 3) file.corrupt("unknown image type");

    Layout layout{.kind = static_cast<Kind>(kind), .first_index = file.little16()};
    layout.palette.resize(std::size_t{file.little16()} * has_palette);
    const std::uint32_t palette_bits = file.byte();
    file.take(4);  // Position on the screen
    const std::uint32_t width = file.little16();
    const Size size = checked_size(width, file.little16());
    layout.bits = file.byte();
    const std::uint32_t descriptor = file.byte();
    file.take(id_length);
    for (Pixel& entry : layout.palette) entry = read_colour(file, palette_bits);

    const bool packed = (type & run_length_flag) != 0;
    file.require(packed ? size.area() / longest_packet * 2 : size.area());
    Image image(size);
    if (packed) {
        read_packets(file, layout, image.pixels);
    } else {
        for (Pixel& pixel : image.pixels) pixel = layout.read(file);
    }
    apply_descriptor(image, descriptor);
    return image;
}

}  // namespace kiln::processors::texture
