// Puts a source's channels in Opus's order, or mixes them down to fewer.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace kiln::processors::sound {

enum class Speaker {
    left,
    right,
    centre,
    bass,
    surround_left,
    surround_right,
    back_left,
    back_right,
    back_centre
};

// Each channel's speaker.
using Layout = std::vector<Speaker>;

constexpr int most_channels = 8;

// The order in Vorbis and Opus.
Layout ogg_layout(std::size_t channels);
// The order in FLAC, and in WAV without a channel mask.
Layout wav_layout(std::size_t channels);

class Mixer {
public:
    // `limit` is 1, 2 or `most_channels`.
    Mixer(Layout source, std::size_t limit);

    // One of `ogg_layout`'s.
    const Layout& layout() const { return layout_; }
    // Takes and gives interleaved samples. The result is valid until the next call.
    std::span<const float> mix(std::span<const float> samples, float gain);

private:
    struct Route {
        std::size_t from;
        std::size_t to;
        float weight;
    };

    void mix_down(const Layout& source);

    std::size_t source_channels_;
    Layout layout_;
    std::vector<Route> routes_;
    std::vector<float> mixed_;
};

}  // namespace kiln::processors::sound
