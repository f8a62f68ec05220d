// The `texture` processor: an image to a DDS or KTX2 file with mips. See docs/processors/texture.md.
#include "processors/texture/container.hpp"
#include "processors/texture/decode.hpp"
#include "processors/texture/levels.hpp"
#include "processors/texture/mips.hpp"
#include "processors/texture/options.hpp"

#include <fmt/core.h>
#include <kiln/extension.hpp>
#include <kiln/processor.hpp>

#include <limits>

namespace kiln::processors::texture {
namespace {

auto container_for(const sdk::Context& context, std::string_view output, const Format& format) {
    const std::string extension = sdk::extension_of(output);
    if (extension == ".ktx2") return write_ktx2;
    if (extension != ".dds") context.fail(fmt::format("the output '{}' must end in .dds or .ktx2", output));
    if (format.four_cc.empty())
        context.fail(
            fmt::format("DDS cannot hold {}: the output '{}' must end in .ktx2", format.name, output));
    return write_dds;
}

const Format& choose_format(const sdk::Context& context, const Options& options, const Source& source) {
    if (!options.normal_map) {
        return format_named(options.keep_hdr && std::holds_alternative<HdrImage>(source) ? "rgba16f"
                                                                                         : options.format);
    }
    const std::string& name = options.normal_format == "same" ? options.format : options.normal_format;
    if (name == "bc4") context.fail("bc4 has one channel, too few for a normal map: use bc5");
    return format_named(name);
}

bool is_opaque(const HdrImage& /*image*/, bool /*erase*/) {
    return true;
}

// Whether the image was opaque. `erase` makes it so.
template <class Value>
bool is_opaque(const Raster<std::array<Value, 4>>& image, bool erase) {
    constexpr Value opaque = std::numeric_limits<Value>::max();
    const bool was = std::ranges::all_of(image.pixels, [](const auto& pixel) { return pixel[3] == opaque; });
    if (erase && !was) {
        for (auto& pixel : image.pixels) pixel[3] = opaque;
    }
    return was;
}

// Erases alpha that is not wanted or will not fit, and returns whether any is left.
bool settle_alpha(const sdk::Context& context, const Options& options, const Format& format, bool packed,
                  Source& source) {
    const bool keep = options.alpha != "ignore" && format.holds_alpha && !packed;
    if (std::visit([&](const auto& image) { return is_opaque(image, !keep); }, source)) return false;
    if (!keep && options.alpha != "ignore" && format.holds_colour()) {
        context.warn(fmt::format(R"({} drops this image's alpha: set {} to keep it, or alpha = "ignore")",
                                 packed ? "pack_normals" : format.name,
                                 packed ? "pack_normals = false" : R"(format = "bc3")"));
    }
    return keep;
}

Size fitted(const Source& source, std::uint32_t max_size) {
    Size size = std::visit([](const auto& image) { return image.size; }, source);
    while (std::max(size.width, size.height) > max_size) size = halved(size);
    return size;
}

Recipe plan(const sdk::Context& context, const Options& options, Source& source) {
    const Format& format = choose_format(context, options, source);
    const bool colour = options.srgb && !options.normal_map && format.holds_colour();
    const bool packed = options.normal_map && options.pack_normals && format.holds_alpha;
    const bool has_alpha = settle_alpha(context, options, format, packed, source);
    const auto* hdr = std::get_if<HdrImage>(&source);
    if (const float peak = hdr != nullptr && format.is_float() ? brightest(*hdr) : 0; peak > largest_half) {
        context.warn(fmt::format("values up to {} are cut to {}, the most that a half float holds", peak,
                                 largest_half));
    }
    using enum bc7::Effort;
    return {.format = format,
            .encoding = {.effort = options.quality == "fast"   ? fast
                                   : options.quality == "best" ? best
                                                               : normal,
                         .srgb = colour && !format.is_float(),
                         .packed_normals = packed},
            .meaning = {.srgb = colour,
                        .weighted = has_alpha && options.alpha == "opacity" && !options.normal_map,
                        .normals = options.normal_map,
                        .flip_green = options.flip_green,
                        .pack_normals = packed,
                        .ceiling = format.is_float() ? largest_half : 1},
            .size = fitted(source, options.max_size),
            .mips = options.mips,
            .alpha_cutoff = has_alpha ? options.alpha_cutoff : 0};
}

struct Texture {
    static constexpr std::string_view name = "texture";
    static constexpr unsigned version = 2;

    Options rule_options;
    std::uint32_t size_limit = largest_side;
    std::string profile = "texture.json";
    std::string platform;

    void settings(sdk::Settings& settings) {
        rule_options.declare(settings);
        settings.add("size_limit", size_limit, "A texture with a side over this, after max_size, fails")
            .between(1, largest_side);
        settings.add("profile", profile, "The name of the JSON files that override settings; empty for none");
        settings.add("platform", platform,
                     R"(Which part of a profile's "platform" applies; usually "{platform}")");
    }

    void build(sdk::BuildContext& context) const {
        const EncodedTexture texture = encode(context);
        for (const std::string& output : context.outputs()) {
            container_for(context, output, texture.format)(
                texture, [&](std::string_view bytes) { context.write(output, bytes); });
        }
    }

    EncodedTexture encode(const sdk::Reader& context) const {
        const Options options = with_profile(context, rule_options, profile, platform);
        Source source = decode(context.read(context.input()), sdk::extension_of(context.input()));
        const Recipe recipe = plan(context, options, source);
        if (const auto [width, height] = recipe.size; std::max(width, height) > size_limit) {
            context.fail(fmt::format(
                "the texture is {}x{}, over the size_limit of {}: shrink the image, or set max_size", width,
                height, size_limit));
        }
        // Encoding is slow, so a wrong output is reported first.
        for (const std::string& output : context.outputs()) container_for(context, output, recipe.format);
        return {recipe.format, recipe.size, recipe.encoding, make_levels(context, source, recipe)};
    }
};

}  // namespace
}  // namespace kiln::processors::texture

KILN_PLUGIN(kiln::processors::texture::Texture)
