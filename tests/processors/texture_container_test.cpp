#include "tests/processors/images.hpp"

#include <doctest/doctest.h>

namespace kiln::tests {
namespace {

using Words = std::vector<std::uint64_t>;

// Its levels are 10x5, 5x2, 2x1 and 1x1.
std::string cook(const std::string& output, const Settings& settings) {
    return cook_texture("a.png", png(gradient(10, 5)), settings, output).output;
}

Words words(std::string_view file, std::size_t offset, std::size_t count) {
    Words result;
    while (result.size() < count) result.push_back(little_endian(file, offset + 4 * result.size()));
    return result;
}

Words descriptor(const Settings& settings) {
    const std::string file = cook("a.ktx2", settings);
    return words(file, little_endian(file, 48), little_endian(file, 52) / 4);
}

}  // namespace

TEST_CASE("the output's extension chooses the container") {
    CHECK(cook("a.DDS", {}).starts_with("DDS "));
    CHECK(cook("a.Ktx2", {}).starts_with("\xABKTX 20\xBB\r\n\x1A\n"));
    CHECK(cook_texture("a.png", png(gradient(1, 1)), {}, "a.tex").errors ==
          "a.png: the output 'a.tex' must end in .dds or .ktx2\n");
}

TEST_CASE("DDS headers describe their levels") {
    const std::string file = cook("a.dds", {});
    CHECK(words(file, 4, 7) == Words{124, 0xA1007, 5, 10, 96, 0, 4});
    CHECK(words(file, 76, 2) == Words{32, 4});
    CHECK(file.substr(84, 4) == "DXT5");
    CHECK(little_endian(file, 108) == 0x401008);
    CHECK(file.size() == 128 + (6 + 2 + 1 + 1) * 16);

    const std::string plain = cook("a.dds", {{"format", "rgba8"}, {"mips", false}});
    CHECK(words(plain, 8, 6) == Words{0x2100F, 5, 10, 40, 0, 1});
    CHECK(little_endian(plain, 108) == 0x1000);
    CHECK(words(plain, 128, 5) == Words{29, 3, 0, 1, 0});
    CHECK(little_endian(cook("a.dds", {{"format", "rgba8"}, {"srgb", false}}), 128) == 28);
    CHECK(cook("a.dds", {{"format", "bc1"}}).substr(84, 4) == "DXT1");
    CHECK(cook("a.dds", {{"format", "bc4"}}).substr(84, 4) == "ATI1");
    CHECK(cook("a.dds", {{"format", "bc5"}}).substr(84, 4) == "ATI2");
}

TEST_CASE("KTX2 holds the levels of the DDS, smallest first and aligned") {
    struct Case {
        std::string format;
        std::uint64_t vulkan;
        std::size_t alignment;
    };
    for (const Case& each :
         {Case{"rgba8", 43, 4}, {"bc1", 132, 8}, {"bc3", 138, 16}, {"bc4", 139, 8}, {"bc5", 141, 16}}) {
        CAPTURE(each.format);
        const std::string file = cook("a.ktx2", {{"format", each.format}});
        CHECK(words(file, 12, 10) == Words{each.vulkan, 1, 10, 5, 0, 0, 1, 4, 0, 80 + 4 * 24});
        CHECK(words(file, 64, 4) == Words(4, 0));
        const std::size_t metadata = little_endian(file, 56);
        CHECK(metadata == little_endian(file, 48) + little_endian(file, 52));
        CHECK(file.substr(metadata, little_endian(file, 60)) ==
              std::string("\17\0\0\0KTXwriter\0Kiln\0\0", 20));

        std::string levels;
        std::size_t end = file.size();
        for (std::size_t entry = 80; entry < 80 + 4 * 24; entry += 24) {
            const std::size_t offset = little_endian(file, entry, 8);
            const std::size_t length = little_endian(file, entry + 8, 8);
            CHECK(little_endian(file, entry + 16, 8) == length);
            CHECK(offset % each.alignment == 0);
            CHECK(offset + length == end);
            levels += file.substr(offset, length);
            end = offset;
        }
        CHECK(end - (metadata + 20) < each.alignment);
        CHECK(
            (levels == cook("a.dds", {{"format", each.format}}).substr(each.format == "rgba8" ? 148 : 128)));
    }
}

TEST_CASE("KTX2 descriptors are those the specification gives each format") {
    constexpr std::uint64_t all = 0xFFFFFFFF;
    // clang-format off
    CHECK(descriptor({{"format", "rgba8"}}) == Words{92, 0, 0x580002, 0x020101, 0, 4, 0,
        0x00070000, 0, 0, 255, 0x01070008, 0, 0, 255, 0x02070010, 0, 0, 255, 0x1F070018, 0, 0, 255});
    CHECK(descriptor({{"format", "bc1"}}) == Words{44, 0, 0x280002, 0x020180, 0x0303, 8, 0,
        0x003F0000, 0, 0, all});
    CHECK(descriptor({{"format", "bc3"}}) == Words{60, 0, 0x380002, 0x020182, 0x0303, 16, 0,
        0x1F3F0000, 0, 0, all, 0x003F0040, 0, 0, all});
    CHECK(descriptor({{"format", "bc3"}, {"srgb", false}}) == Words{60, 0, 0x380002, 0x010182, 0x0303, 16, 0,
        0x0F3F0000, 0, 0, all, 0x003F0040, 0, 0, all});
    CHECK(descriptor({{"format", "bc4"}}) == Words{44, 0, 0x280002, 0x010183, 0x0303, 8, 0,
        0x003F0000, 0, 0, all});
    CHECK(descriptor({{"format", "bc5"}}) == Words{60, 0, 0x380002, 0x010184, 0x0303, 16, 0,
        0x003F0000, 0, 0, all, 0x013F0040, 0, 0, all});
    // clang-format on
}

}  // namespace kiln::tests
