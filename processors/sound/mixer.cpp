#include "processors/sound/mixer.hpp"

#include <algorithm>
#include <array>
#include <numbers>
#include <stdexcept>

namespace kiln::processors::sound {
namespace {

using enum Speaker;

// A speaker's share of the left and the right channel, after ITU-R BS.775.
std::array<float, 2> stereo_weights(Speaker speaker) {
    constexpr float half_power = std::numbers::sqrt2_v<float> / 2;
    switch (speaker) {
        case left: return {1, 0};
        case right: return {0, 1};
        case centre: return {half_power, half_power};
        case surround_left:
        case back_left: return {half_power, 0};
        case surround_right:
        case back_right: return {0, half_power};
        case back_centre: return {0.5F, 0.5F};
        case bass: break;
    }
    return {0, 0};
}

std::size_t position(const Layout& layout, Speaker speaker) {
    return static_cast<std::size_t>(std::ranges::find(layout, speaker) - layout.begin());
}

Layout smallest_holding(const Layout& source) {
    for (std::size_t count = source.size(); count <= most_channels; ++count) {
        Layout layout = ogg_layout(count);
        if (std::ranges::all_of(source, [&](Speaker speaker) { return position(layout, speaker) < count; }))
            return layout;
    }
    throw std::runtime_error("Opus has no layout with these speakers: export as 5.1, 6.1 or 7.1");
}

}  // namespace

Layout ogg_layout(std::size_t channels) {
    switch (channels) {
        case 1: return {centre};
        case 2: return {left, right};
        case 3: return {left, centre, right};
        case 4: return {left, right, surround_left, surround_right};
        case 5: return {left, centre, right, surround_left, surround_right};
        case 6: return {left, centre, right, surround_left, surround_right, bass};
        case 7: return {left, centre, right, surround_left, surround_right, back_centre, bass};
        default: return {left, centre, right, surround_left, surround_right, back_left, back_right, bass};
    }
}

Layout wav_layout(std::size_t channels) {
    constexpr std::array order{left,       right,       centre,        bass,          back_left,
                               back_right, back_centre, surround_left, surround_right};
    Layout layout = ogg_layout(channels);
    std::ranges::sort(layout, {}, [&](Speaker speaker) { return std::ranges::find(order, speaker); });
    return layout;
}

Mixer::Mixer(Layout source, std::size_t limit) : source_channels_(source.size()) {
    // A lone pair behind the listener is the surround pair, whichever name the file gives it.
    if (position(source, surround_left) == source.size()) {
        std::ranges::replace(source, back_left, surround_left);
        std::ranges::replace(source, back_right, surround_right);
    }
    if (source.size() > limit) {
        layout_ = ogg_layout(limit);
        mix_down(source);
        return;
    }
    layout_ = smallest_holding(source);
    for (std::size_t from = 0; from < source.size(); ++from)
        routes_.push_back({from, position(layout_, source[from]), 1});
}

void Mixer::mix_down(const Layout& source) {
    std::array<float, 2> totals{};
    for (std::size_t from = 0; from < source.size(); ++from) {
        for (std::size_t side = 0; side < 2; ++side) {
            const Route route{from, side % layout_.size(), stereo_weights(source[from])[side]};
            totals[route.to] += route.weight;
            if (route.weight > 0) routes_.push_back(route);
        }
    }
    // So that full scale in every channel does not clip.
    for (Route& route : routes_) route.weight /= std::max(totals[0], totals[1]);
}

std::span<const float> Mixer::mix(std::span<const float> samples, float gain) {
    const std::size_t frames = samples.size() / source_channels_, channels = layout_.size();
    mixed_.assign(frames * channels, 0);
    for (const Route& route : routes_) {
        const float weight = route.weight * gain;
        for (std::size_t frame = 0; frame < frames; ++frame)
            mixed_[frame * channels + route.to] += samples[frame * source_channels_ + route.from] * weight;
    }
    return mixed_;
}

}  // namespace kiln::processors::sound
