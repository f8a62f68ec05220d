// The `level` processor: JSON to a level, or to one language of its dialogue. See docs/processors/level.md.
#include "processors/level/dialogue.hpp"
#include "processors/level/layout.hpp"

#include <kiln/extension.hpp>
#include <kiln/processor.hpp>

namespace kiln::processors::level {
namespace {

struct Level {
    static constexpr std::string_view name = "level";
    static constexpr unsigned version = 1;

    std::string language;
    Extensions extensions;

    void settings(sdk::Settings& settings) {
        settings.add("language", language, "Cooks the dialogue in this language, instead of the level");
        extensions.settings(settings);
        settings.add("material_extension", extensions.material, "Names a prop's cooked material")
            .add("skeleton_extension", extensions.skeleton, "Names a prop's cooked skeleton")
            .add("animation_extension", extensions.animation, "Names a prop's cooked animation")
            .add("particle_extension", extensions.particle, "Names a prop's cooked particle effect")
            .add("dialogue_extension", extensions.dialogue,
                 "Follows the language to name the cooked dialogue");
    }

    void build(sdk::BuildContext& context) const {
        if (extensions.dialogue.empty()) context.fail("the setting `dialogue_extension` may not be empty");
        if (language.empty() && context.output().ends_with(sdk::add_extension("", extensions.dialogue)))
            context.fail("a rule for dialogue needs the setting `language`, such as language = \"{lang}\"");
        const sdk::Json level = sdk::Json::read(context, context.input());
        level.allow_only({"props", "sounds", "music", "dialogue", "properties", "references"}, "a level");
        if (language.empty()) {
            write_layout(context, level, extensions);
        } else {
            write_dialogue(context, level, language, extensions.sound);
        }
    }
};

}  // namespace
}  // namespace kiln::processors::level

KILN_PLUGIN(kiln::processors::level::Level)
