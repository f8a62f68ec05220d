// glTF 2 animations, which assimp would interpolate linearly whatever they ask for.
#include "processors/mesh/import/gltf_document.hpp"

#include <fmt/core.h>

namespace kiln::processors::model {
namespace {

Curve read_curve(GltfDocument& document, const json::value& sampler, std::size_t width) {
    const std::string_view kind = text_of(find(sampler, "/interpolation"));
    if (!kind.empty() && kind != "LINEAR" && kind != "STEP" && kind != "CUBICSPLINE")
        throw std::runtime_error(fmt::format("an animation has the unknown interpolation '{}'", kind));
    Curve curve{.kind = kind == "STEP"          ? Curve::Kind::step
                        : kind == "CUBICSPLINE" ? Curve::Kind::cubic
                                                : Curve::Kind::linear};
    const Accessor times = document.read(find(sampler, "/input"));
    const Accessor values = document.read(find(sampler, "/output"));
    if (values.width != width ||
        values.count() != times.numbers.size() * (curve.kind == Curve::Kind::cubic ? 3 : 1))
        throw std::runtime_error("an animation's values do not match its times");
    curve.times.assign(times.numbers.begin(), times.numbers.end());
    curve.values.resize(values.count());
    for (std::size_t i = 0; i < values.count(); ++i)
        std::copy_n(&values.numbers[i * width], width, curve.values[i].begin());
    return curve;
}

SourceClip read_clip(GltfDocument& document, const json::value& animation) {
    SourceClip clip{.name = std::string(text_of(find(animation, "/name")))};
    const std::span samplers = items(find(animation, "/samplers"));
    for (const json::value& channel : items(find(animation, "/channels"))) {
        const std::size_t sampler = index_of(find(channel, "/sampler")).value_or(samplers.size());
        if (sampler >= samplers.size()) throw std::runtime_error("an animation's sampler does not exist");
        const Accessor times = document.read(find(samplers[sampler], "/input"));
        if (!times.numbers.empty()) clip.duration = std::max<double>(clip.duration, times.numbers.back());

        const std::optional<std::size_t> node = index_of(find(channel, "/target/node"));
        const std::string_view path = text_of(find(channel, "/target/path"));
        const auto member = path == "translation" ? &Channel::translation
                            : path == "rotation"  ? &Channel::rotation
                            : path == "scale"     ? &Channel::scale
                                                  : nullptr;
        if (node && member != nullptr)
            clip.channels[std::to_string(*node)].*member =
                read_curve(document, samplers[sampler], path == "rotation" ? 4 : 3);
    }
    return clip;
}

}  // namespace

std::vector<SourceClip> read_gltf_clips(GltfDocument& document) {
    std::vector<SourceClip> clips;
    for (const json::value& animation : items(find(document.root(), "/animations")))
        clips.push_back(read_clip(document, animation));
    return clips;
}

}  // namespace kiln::processors::model
