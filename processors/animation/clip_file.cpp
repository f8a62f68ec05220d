#include "processors/animation/clip_file.hpp"

#include "processors/animation/animation_generated.h"

namespace kiln::processors::animation {
namespace {

using flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;

// Both offsets are null, and so left out of the table, if there are no keys.
template <class Value>
auto write_keys(FlatBufferBuilder& builder, const Keys<Value>& keys) {
    using Stored = decltype(skeleton::to_cooked(Value()));
    std::pair<Offset<flatbuffers::Vector<float>>, Offset<flatbuffers::Vector<const Stored*>>> offsets;
    if (keys.times.empty()) return offsets;
    std::vector<Stored> values;
    values.reserve(keys.values.size());
    for (const Value& value : keys.values) values.push_back(skeleton::to_cooked(value));
    offsets.first = builder.CreateVector(keys.times);
    offsets.second = builder.CreateVectorOfStructs(values);
    return offsets;
}

}  // namespace

void ClipOptions::settings(sdk::Settings& settings) {
    settings.add("rate", sampling.rate, "How many times a second a clip is sampled").between(1, 1000);
    settings.add("refine", sampling.refine,
                 "Whether it is also sampled at its own keys, and more often where it curves");
    settings.add("tolerance", sampling.tolerance, "How far dropping keys may move a joint, in metres")
        .between(0, 1000);
    settings.add("angle_tolerance", sampling.angle_tolerance, "How far it may turn one, in degrees")
        .between(0, 10);
    extensions.settings(settings);
}

void ClipWriter::write(const model::Clip& clip, std::string_view name) const {
    FlatBufferBuilder builder;
    std::vector<Offset<cooked::AnimationEvent>> events;
    for (const Event& event : notes.events_of(clip, model.clips, options.extensions)) {
        if (!event.asset.empty()) context.runtime_dependency(event.asset);
        events.push_back(
            cooked::CreateAnimationEventDirect(builder, static_cast<float>(event.time), event.name.c_str(),
                                               event.asset.empty() ? nullptr : event.asset.c_str()));
    }
    std::vector<Offset<cooked::AnimationTrack>> tracks;
    const std::vector<Track> by_joint = tracks_of(context, model, clip, table, options.sampling);
    for (std::size_t joint = 0; joint < by_joint.size(); ++joint) {
        const auto [translation_times, translations] = write_keys(builder, by_joint[joint].translation);
        const auto [rotation_times, rotations] = write_keys(builder, by_joint[joint].rotation);
        const auto [scale_times, scales] = write_keys(builder, by_joint[joint].scale);
        if (translations.IsNull() && rotations.IsNull() && scales.IsNull()) continue;
        tracks.push_back(cooked::CreateAnimationTrack(builder, static_cast<std::uint16_t>(joint),
                                                      translation_times, translations, rotation_times,
                                                      rotations, scale_times, scales));
    }
    const auto version = static_cast<std::uint32_t>(cooked::AnimationVersion::Current);
    cooked::FinishAnimationBuffer(
        builder, cooked::CreateAnimationDirect(builder, version, clip.name.c_str(), skeleton_name.c_str(),
                                               static_cast<float>(clip.duration), &tracks, &events));
    context.write(name, builder);
    context.runtime_dependency(skeleton_name);
}

std::vector<std::string> ClipWriter::write_all(std::string_view folder) const {
    model::UniqueNames files;
    std::vector<std::string> names;
    for (const model::Clip& clip : model.clips) {
        const std::string file = files.take(model::as_file_name(clip.name.substr(clip.name.rfind('|') + 1)));
        write(clip, names.emplace_back(std::string(folder) + file + ".anim"));
    }
    return names;
}

}  // namespace kiln::processors::animation
