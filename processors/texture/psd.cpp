// The flattened picture in a Photoshop file. Not left to stb, which pads a short file and spoils the
// colours under an alpha channel that is not the layers' transparency.
#include "processors/texture/byte_reader.hpp"
#include "processors/texture/decode.hpp"

#include <algorithm>
#include <string>
#include <vector>

namespace kiln::processors::texture {
namespace {

constexpr std::uint32_t grey_mode = 1;
constexpr std::uint32_t rgb_mode = 3;
constexpr std::uint32_t cmyk_mode = 4;
constexpr std::string_view save_as_rgb = "save it as 8-bit RGB";

// Without "Maximize Compatibility", Photoshop stores a blank in place of the flattened picture.
void check_flattened(ByteReader resources) {
    constexpr std::uint32_t version_info = 1057;
    while (resources.rest().starts_with("8BIM")) {
        resources.take(4);
        const std::uint32_t id = resources.big16();
        resources.take(resources.byte() | 1U);  // A name, padded with its length byte to an even size
        const std::size_t length = resources.big32();
        const std::string_view data = resources.take(length);
        resources.take(std::min(length % 2, resources.rest().size()));
        if (id == version_info && length > 4 && data[4] == 0) {
            resources.unsupported("layers-only", "save it with Maximize Compatibility");
        }
    }
}

// Whether the first extra channel is the layers' transparency, rather than one the artist painted.
bool has_transparency(ByteReader layers) {
    if (layers.rest().size() < 6) return false;
    // 16-bit files leave the layer list empty, and say so in a tagged block.
    if (layers.big32() == 0) return layers.rest().find("8BIMMt16") != std::string_view::npos;
    return static_cast<std::int16_t>(layers.big16()) < 0;
}

// Photoshop flattens transparent layers onto white. Other programs do not, which shows as soon as
// one pixel is darker than its share of white allows.
bool could_be_on_white(const Image& image) {
    constexpr int rounding = 2;
    return std::ranges::all_of(image.pixels, [](const Pixel& pixel) {
        return std::min({pixel[0], pixel[1], pixel[2]}) + pixel[3] + rounding >= 255;
    });
}

void remove_white(Image& image) {
    for (Pixel& pixel : image.pixels) {
        const int alpha = pixel[3];
        if (alpha == 0 || alpha == 255) continue;
        for (std::size_t channel = 0; channel < 3; ++channel) {
            const int share = std::max(pixel[channel] + alpha - 255, 0);
            pixel[channel] = static_cast<std::uint8_t>((share * 255 + alpha / 2) / alpha);
        }
    }
}

std::string unpack_bits(ByteReader row, std::size_t length) {
    std::string bytes;
    bytes.reserve(length);
    while (bytes.size() < length && !row.rest().empty()) {
        const std::size_t code = row.byte();
        if (code < 128) bytes.append(row.take(code + 1));
        if (code > 128) bytes.append(257 - code, row.take(1)[0]);
    }
    if (bytes.size() != length) row.corrupt("a row has the wrong length");
    return bytes;
}

}  // namespace

Image decode_psd(std::string_view bytes) {
    ByteReader file(bytes, "PSD");
    file.take(4);
    if (file.big16() != 1) file.unsupported("large-document (PSB)", "save it as an ordinary PSD");
    file.take(6);
    const std::size_t channels = file.big16();
    const std::uint32_t height = file.big32();
    const Size size = checked_size(file.big32(), height);
    const std::uint32_t depth = file.big16();
    const std::uint32_t mode = file.big16();
    if (mode == cmyk_mode) file.unsupported("CMYK", save_as_rgb);
    if (mode != rgb_mode && mode != grey_mode) file.unsupported("this colour mode of", save_as_rgb);
    if (depth != 8 && depth != 16) file.unsupported(fmt::format("{}-bit", depth), save_as_rgb);
    const std::size_t colours = mode == rgb_mode ? 3 : 1;
    if (channels < colours || channels > 56) file.corrupt("bad channel count");

    file.take(file.big32());  // Palette
    check_flattened(file.section(file.big32()));
    const bool transparent = has_transparency(file.section(file.big32()));
    const std::uint32_t compression = file.big16();
    if (compression > 1) file.unsupported("ZIP-compressed", save_as_rgb);
    const bool packed = compression == 1;
    if (packed && depth == 16) file.unsupported("16-bit RLE", save_as_rgb);

    const std::size_t sample_bytes = depth / 8;
    const std::size_t row_bytes = size.width * sample_bytes;
    ByteReader lengths = file.section(packed ? channels * height * 2 : 0);
    std::vector<ByteReader> rows;
    while (rows.size() < channels * height)
        rows.push_back(file.section(packed ? lengths.big16() : row_bytes));

    Image image(size);
    std::ranges::fill(image.pixels, Pixel{0, 0, 0, 255});
    for (std::size_t target = 0; target < (channels > colours ? 4U : 3U); ++target) {
        const std::size_t channel = target == 3 ? colours : target % colours;
        for (std::size_t y = 0; y < height; ++y) {
            const ByteReader& row = rows[channel * height + y];
            const std::string samples = packed ? unpack_bits(row, row_bytes) : std::string(row.rest());
            for (std::size_t x = 0; x < size.width; ++x) {
                image.row(y)[x][target] = static_cast<std::uint8_t>(samples[x * sample_bytes]);
            }
        }
    }
    if (transparent && could_be_on_white(image)) remove_white(image);
    return image;
}

}  // namespace kiln::processors::texture
