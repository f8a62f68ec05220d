#include "tests/processors/images.hpp"

#include <doctest/doctest.h>

namespace kiln::tests {
namespace {

// Two pixels wide and one high.
std::string tga(int type, int bits, int descriptor, const std::string& data) {
    return bytes({0, 0, type, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 0, 1, 0, bits, descriptor}) + data;
}

struct Psd {
    int channels = 3;
    int depth = 8;
    int mode = 3;
    int compression = 0;
    std::string resources;
    std::string layers;
    std::string data = bytes({1, 2, 3, 4, 5, 6});

    // Two pixels wide and one high.
    std::string file() const {
        const auto section = [](const std::string& body) {
            return bytes({0, 0, 0, static_cast<int>(body.size())}) + body;
        };
        return "8BPS" +
               bytes({0, 1, 0, 0, 0, 0, 0, 0, 0, channels, 0, 0, 0, 1, 0, 0, 0, 2, 0, depth, 0, mode}) +
               section("") + section(resources) + section(layers) + bytes({0, compression}) + data;
    }
};

const Psd packed_psd{.compression = 1, .data = bytes({0, 2, 0, 3, 0, 2, 255, 9, 1, 3, 4, 255, 7})};

std::string error_of(const std::string& name, const std::string& file) {
    const Result result = cook_texture(name, file);
    CHECK(result.output.empty());
    return result.errors;
}

}  // namespace

TEST_CASE("texture decodes each file type") {
    const Picture picture = gradient(19, 11);
    CHECK(cooked_pixels("a.png", png(picture)) == picture.pixels);
    CHECK(cooked_pixels("a.TGA", packed_tga(picture)) == picture.pixels);
    CHECK(largest_error(cooked_pixels("a.jpg", jpeg(picture)), picture.pixels, 3) <= 4);
    CHECK(cooked_pixels("misnamed.jpg", png(picture)) == picture.pixels);
}

TEST_CASE("texture refuses a file cut at any byte") {
    const Picture picture = gradient(9, 9);
    const Files files{{"a.png", png(picture)},        {"a.jpg", jpeg(picture)},
                      {"a.tga", packed_tga(picture)}, {"raw.tga", tga(2, 24, 0, "abcdef")},
                      {"a.psd", packed_psd.file()},   {"raw.psd", Psd{}.file()}};
    for (const auto& [name, file] : files) {
        CHECK(cook_texture(name, file).ok);
        for (std::size_t size = 4; size < file.size(); ++size) {
            REQUIRE(error_of(name, file.substr(0, size)).starts_with(name + ": truncated "));
        }
    }
}

TEST_CASE("texture refuses a JPEG whose data stops short of its end marker") {
    const std::string file = jpeg(gradient(64, 64));
    CHECK(error_of("a.jpg", file.substr(0, file.size() - 150) + "\xFF\xD9") ==
          "a.jpg: corrupt JPEG: its data ends before the picture is complete\n");
    CHECK(cooked_pixels("a.jpg", file + "trailer") == cooked_pixels("a.jpg", file));
}

TEST_CASE("texture names what is wrong with a file") {
    std::string flipped = png(gradient(8, 8));
    flipped[flipped.size() - 30] ^= 1;
    CHECK(error_of("a.png", flipped) == "a.png: corrupt PNG: a chunk has the wrong checksum\n");
    CHECK(error_of("a.png", "") == "a.png: the file is empty\n");
    CHECK(error_of("a.png", "GIF89a") == "a.png: not a PNG, JPEG, TGA, PSD or Radiance HDR image\n");
    CHECK(error_of("a.png", "version https://git-lfs.github.com/spec/v1")
              .starts_with("a.png: this is a Git LFS"));

    std::string photo = jpeg(gradient(8, 8));
    photo[photo.find("\xFF\xC0") + 4] = 12;
    CHECK(error_of("a.jpg", photo).starts_with("a.jpg: 12-bit JPEG is not supported"));
    photo = jpeg(gradient(8, 8));
    photo.replace(photo.find("\xFF\xC4") + 5, 2, "\xF0\xF0");
    CHECK(error_of("a.jpg", photo).starts_with("a.jpg: corrupt JPEG: "));
}

TEST_CASE("texture refuses an absurd size from the header alone") {
    const std::string side = bytes({0x7F, 0x7F});
    std::string photo = jpeg(gradient(2, 1));
    const Files files{{"a.png", png(gradient(2, 1)).replace(18, 2, side)},
                      {"a.jpg", photo.replace(photo.find("\xFF\xC0") + 7, 2, side)},
                      {"a.tga", tga(2, 24, 0, "").replace(12, 2, side)},
                      {"a.psd", Psd{}.file().replace(20, 2, side)}};
    for (const auto& [name, file] : files) {
        CHECK(error_of(name, file) ==
              name + ": the image is 32639x1 pixels, but each side must be 1 to 16384\n");
    }
}

TEST_CASE("texture reads the variants of TGA") {
    const auto read = [](const std::string& file) { return cooked_pixels("a.tga", file); };
    const std::string two = bytes({1, 2, 3, 4, 5, 6});
    CHECK(read(tga(2, 24, 0, two)) == Pixels{{3, 2, 1, 255}, {6, 5, 4, 255}});
    CHECK(read(tga(2, 24, 0x10, two)) == Pixels{{6, 5, 4, 255}, {3, 2, 1, 255}});
    CHECK(read(tga(2, 16, 0, bytes({0, 0x7C, 0x1F, 0}))) == Pixels{{255, 0, 0, 255}, {0, 0, 255, 255}});
    CHECK(read(tga(11, 8, 0, bytes({0x81, 7}))) == Pixels(2, {7, 7, 7, 255}));
    CHECK(read(tga(10, 32, 0, bytes({0x81, 1, 2, 3, 0}))) == Pixels(2, {3, 2, 1, 255}));
    CHECK(read(tga(10, 32, 8, bytes({0x81, 1, 2, 3, 0}))) == Pixels(2, {3, 2, 1, 0}));
    CHECK(error_of("a.tga", tga(11, 8, 0, bytes({0x82, 7}))) ==
          "a.tga: corrupt TGA: a run goes past the last pixel\n");

    // The palette starts at index 5.
    std::string indexed = tga(1, 8, 0, two + bytes({6, 5})).replace(1, 7, bytes({1, 1, 5, 0, 2, 0, 24}));
    CHECK(read(indexed) == Pixels{{6, 5, 4, 255}, {3, 2, 1, 255}});
    indexed.back() = 4;
    CHECK(error_of("a.tga", indexed) == "a.tga: corrupt TGA: a pixel is not in the palette\n");
}

TEST_CASE("texture reads the variants of PSD") {
    const auto read = [](const Psd& psd) { return cooked_pixels("a.psd", psd.file()); };
    CHECK(read({}) == Pixels{{1, 3, 5, 255}, {2, 4, 6, 255}});
    CHECK(read(packed_psd) == Pixels{{9, 3, 7, 255}, {9, 4, 7, 255}});
    CHECK(read({.channels = 1, .depth = 16, .mode = 1, .data = bytes({8, 1, 9, 1})}) ==
          Pixels{{8, 8, 8, 255}, {9, 9, 9, 255}});

    Psd translucent{.channels = 4, .data = bytes({255, 10, 204, 10, 204, 10, 51, 255})};
    CHECK(read(translucent) == Pixels{{255, 204, 204, 51}, {10, 10, 10, 255}});
    translucent.layers = bytes({0, 0, 0, 2, 255, 255});
    CHECK(read(translucent) == Pixels{{255, 0, 0, 51}, {10, 10, 10, 255}});
    translucent.data[0] = 100;  // Too dark to lie on white
    CHECK(read(translucent) == Pixels{{100, 204, 204, 51}, {10, 10, 10, 255}});
}

TEST_CASE("texture refuses the PSD files it cannot read") {
    const auto error = [](const Psd& psd) { return error_of("a.psd", psd.file()); };
    CHECK(error({.depth = 16, .compression = 1}) ==
          "a.psd: 16-bit RLE PSD is not supported: save it as 8-bit RGB\n");
    CHECK(error({.channels = 4, .mode = 4}).starts_with("a.psd: CMYK PSD"));
    CHECK(error({.depth = 32}).starts_with("a.psd: 32-bit PSD"));
    CHECK(error({.resources = "8BIM" + bytes({4, 0x21, 0, 0, 0, 0, 0, 5, 0, 0, 0, 1, 0, 0})})
              .ends_with("Maximize Compatibility\n"));
}

}  // namespace kiln::tests
