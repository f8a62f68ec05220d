// The `texture` processor: an image to a DDS or KTX2 file with mips. See docs/processors/texture.md.
#include "processors/texture/container.hpp"
#include "processors/texture/decode.hpp"
#include "processors/texture/mips.hpp"

#include <fmt/core.h>
#include <kiln/extension.hpp>
#include <kiln/processor.hpp>

namespace kiln::processors::texture {
namespace {

auto container_for(const sdk::Context& context, std::string_view output) {
    const std::string extension = sdk::extension_of(output);
    if (extension != ".dds" && extension != ".ktx2") {
        context.fail(fmt::format("the output '{}' must end in .dds or .ktx2", output));
    }
    return extension == ".dds" ? write_dds : write_ktx2;
}

// Returns whether any pixel changed.
bool make_opaque(Image& image) {
    std::uint8_t all = 255;
    for (Pixel& pixel : image.pixels) {
        all &= pixel[3];
        pixel[3] = 255;
    }
    return all != 255;
}

struct Texture {
    static constexpr std::string_view name = "texture";
    static constexpr unsigned version = 1;

    std::string format = "bc3";
    bool mips = true;
    bool srgb = true;
    std::string alpha = "opacity";

    void settings(sdk::Settings& settings) {
        settings.add("format", format, "The GPU format").one_of({"rgba8", "bc1", "bc3", "bc4", "bc5"});
        settings.add("mips", mips, "Whether to add every smaller level, down to 1x1");
        settings.add("srgb", srgb,
                     "Whether the image is colour rather than data; bc4 and bc5 are always data");
        settings.add("alpha", alpha, "What the image's alpha channel means")
            .one_of({"opacity", "data", "ignore"});
    }

    void build(sdk::BuildContext& context) const {
        const EncodedTexture texture = encode(context);
        for (const std::string& output : context.outputs()) {
            container_for(context, output)(texture,
                                           [&](std::string_view bytes) { context.write(output, bytes); });
        }
    }

    EncodedTexture encode(const sdk::Reader& context) const {
        const Format& target = format_named(format);
        Image image = decode(context.read(context.input()), sdk::extension_of(context.input()));
        if (alpha == "ignore" || !target.holds_alpha()) {
            const bool lost_alpha = make_opaque(image);
            if (lost_alpha && alpha != "ignore" && target.holds_colour()) {
                context.warn(fmt::format(
                    R"({} drops this image's alpha: set format = "bc3" to keep it, or alpha = "ignore")",
                    format));
            }
        }

        EncodedTexture texture{.format = target, .size = image.size, .srgb = srgb && target.holds_colour()};
        const auto add_level = [&](const Image& level) { texture.levels.push_back(target.encode(level)); };
        add_level(image);
        if (mips)
            for_each_mip(image, {.srgb = texture.srgb, .alpha_is_opacity = alpha == "opacity"}, add_level);
        return texture;
    }
};

}  // namespace
}  // namespace kiln::processors::texture

KILN_PLUGIN(kiln::processors::texture::Texture)
