// Changes the rate of a stream of interleaved samples to Opus's, and continues it past both ends.
// Filters and the codec would ring at a sudden start or stop, and a sound that loops would click.
#pragma once

#include <soxr.h>

#include <functional>
#include <memory>
#include <span>
#include <vector>

namespace kiln::processors::sound {

constexpr int opus_rate = 48000;
// How many frames are made up at each end, at `opus_rate`.
constexpr int margin_frames = opus_rate / 100;

class Resampler {
public:
    using Sink = std::function<void(std::span<const float>)>;

    Resampler(int rate, std::size_t channels, Sink sink);

    void add(std::span<const float> samples);
    void finish();

private:
    void start(std::span<const float> first);
    // No samples means the end, and brings out the rest.
    void convert(std::span<const float> samples);

    std::size_t rate_;
    std::size_t channels_;
    Sink sink_;
    std::size_t margin_;       // In the source's frames
    std::size_t surplus_ = 0;  // Samples of output still to drop
    std::vector<float> latest_;
    std::vector<float> block_;
    std::unique_ptr<soxr, decltype(&soxr_delete)> state_{nullptr, soxr_delete};
};

}  // namespace kiln::processors::sound
