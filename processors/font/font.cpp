// The `font` processor: TTF or OTF to a distance-field atlas and metrics. See docs/processors/font.md.
#include "processors/font/atlas.hpp"
#include "processors/font/characters.hpp"
#include "processors/font/font_generated.h"
#include "processors/font/kerning.hpp"
#include "processors/font/typeface.hpp"

#include <fmt/core.h>
#include <kiln/processor.hpp>

namespace kiln::processors::font {
namespace {

// Paths in settings start at the project's root.
std::vector<std::string> names_of(const sdk::Reader& context, const std::vector<std::string>& paths) {
    std::vector<std::string> names;
    for (const std::string& path : paths) {
        const std::string name = context.resolve(path, {});
        const std::vector<std::string> matches =
            name.find('*') == std::string::npos ? std::vector{name} : context.glob(name);
        if (matches.empty()) context.fail(fmt::format("no file matches '{}'", path));
        names.insert(names.end(), matches.begin(), matches.end());
    }
    return names;
}

struct Font {
    static constexpr std::string_view name = "font";
    static constexpr unsigned version = 1;

    std::vector<std::string> characters;
    bool ascii = true;
    std::string missing = "error";
    std::vector<std::string> fallbacks;
    std::string usage = "screen";
    AtlasOptions chosen{.max_size = 4096};
    unsigned face = 0;
    std::vector<std::string> variations;
    bool kerning = true;

    void settings(sdk::Settings& settings) {
        settings.add("characters", characters,
                     "UTF-8 text files, or globs, whose characters the font must hold");
        settings.add("ascii", ascii, "Holds printable ASCII too");
        settings.add("missing", missing, "What a listed character without a glyph causes")
            .one_of({"error", "warn"});
        settings.add("fallbacks", fallbacks, "Fonts to try in turn for a character that the input lacks");
        settings.add("usage", usage, "Chooses the defaults of size, spread and levels")
            .one_of({"screen", "world"});
        settings.add("size", chosen.size, "Texels to the em; 0 gives 32 for screen and 64 for world")
            .between(0, 512);
        settings
            .add("spread", chosen.spread,
                 "Texels that the field reaches from the outline; 0 gives an eighth of size")
            .between(0, 64);
        settings.add("levels", chosen.levels, "Mip levels; 0 gives 1 for screen and 4 for world")
            .between(0, 6);
        settings.add("max_size", chosen.max_size, "The atlas's greatest width and height").between(32, 16384);
        settings.add("face", face, "Which font of a collection, from 0").between(0, 65535);
        settings.add("variations", variations, "A variable font's axes, such as wght=700");
        settings.add("kerning", kerning, "Stores kerning pairs");
    }

    AtlasOptions atlas_options() const {
        AtlasOptions options = chosen;
        if (options.size == 0) options.size = usage == "world" ? 64 : 32;
        if (options.spread == 0) options.spread = std::max(options.size / 8, 2);
        if (options.levels == 0) options.levels = usage == "world" ? 4 : 1;
        return options;
    }

    void dynamic_dependencies(sdk::DynamicContext& context) const {
        for (const std::string& file : names_of(context, characters)) context.depend(file);
        for (const std::string& file : names_of(context, fallbacks)) context.depend(file);
    }

    void build(sdk::BuildContext& context) const {
        std::vector<Typeface> typefaces;
        typefaces.emplace_back(context, context.input(), face).vary(variations);
        for (const std::string& file : names_of(context, fallbacks)) typefaces.emplace_back(context, file, 0);
        std::vector<Character> held =
            find_characters(context, {names_of(context, characters), ascii, missing == "error"}, typefaces);
        if (held.empty()) context.fail("the font would hold no characters: list some in 'characters'");
        const auto pairs = kerning ? find_kerning(context, held) : std::vector<cooked::KerningPair>();

        held.push_back({.typeface = &typefaces.front()});  // Glyph 0 is what a font draws for the unknown.
        const AtlasOptions options = atlas_options();
        Atlas atlas = make_atlas(context, held, options);
        const cooked::Glyph missing_glyph = atlas.glyphs.back();
        atlas.glyphs.pop_back();

        flatbuffers::FlatBufferBuilder builder;
        std::vector<flatbuffers::Offset<cooked::AtlasLevel>> levels;
        levels.reserve(atlas.levels.size());
        for (const Level& level : atlas.levels) {
            levels.push_back(cooked::CreateAtlasLevelDirect(builder, static_cast<std::uint32_t>(level.width),
                                                            static_cast<std::uint32_t>(level.height),
                                                            &level.texels));
        }
        const cooked::LineMetrics metrics = typefaces.front().metrics();
        cooked::FinishFontBuffer(
            builder, cooked::CreateFontDirect(
                         builder, static_cast<std::uint32_t>(cooked::FontVersion::Current),
                         static_cast<std::uint32_t>(options.size), static_cast<std::uint32_t>(options.spread),
                         &metrics, &atlas.glyphs, &missing_glyph, &pairs, &levels));
        context.write(context.output(), builder);
    }
};

}  // namespace
}  // namespace kiln::processors::font

KILN_PLUGIN(kiln::processors::font::Font)
