// The `animation` processor: a model's clip to tracks for a cooked skeleton. See
// docs/processors/animation.md.
#include "processors/animation/clip_file.hpp"

#include <fmt/core.h>
#include <kiln/extension.hpp>
#include <kiln/processor.hpp>

namespace kiln::processors::animation {
namespace {

const model::Clip& chosen_clip(const sdk::Context& context, std::span<const model::Clip> clips,
                               const std::string& name) {
    if (name.empty() && clips.size() == 1) return clips[0];
    if (name.empty())
        context.fail(
            fmt::format("the model has several clips, so set `clip` to one of {}", list_clips(clips)));
    const model::Clip* clip = find_clip(clips, name);
    if (clip == nullptr) context.fail(fmt::format("there is no clip '{}', only {}", name, list_clips(clips)));
    return *clip;
}

struct Animation {
    static constexpr std::string_view name = "animation";
    static constexpr unsigned version = 1;
    // assimp can crash on a corrupt file, and its log is global.
    static constexpr bool isolate = true;

    std::string skeleton;
    std::string clip;
    ClipOptions options;

    void settings(sdk::Settings& settings) {
        settings.add("skeleton", skeleton, "The cooked skeleton; by default, the model's name with .skel");
        settings.add("clip", clip, "Which clip to cook, if the model has several");
        options.settings(settings);
    }

    void build(sdk::BuildContext& context) const {
        const Notes notes(context);
        std::string skeleton_name = notes.skeleton(skeleton);
        if (skeleton_name.empty()) skeleton_name = sdk::replace_extension(context.input(), ".skel");
        // First, so that the model is not imported twice if this has yet to be built.
        const skeleton::JointTable table =
            skeleton::read_skeleton(context, skeleton_name, notes.skeleton_place());
        const model::Model model = model::import_model(context, table.scale);
        if (model.clips.empty()) context.fail("the model has no clips");

        const ClipWriter writer{context, options, notes, model, table, skeleton_name};
        if (context.output().ends_with('/'))
            writer.write_all(context.output());
        else
            writer.write(chosen_clip(context, model.clips, clip.empty() ? notes.clip() : clip),
                         context.output());
    }
};

}  // namespace
}  // namespace kiln::processors::animation

KILN_PLUGIN(kiln::processors::animation::Animation)
