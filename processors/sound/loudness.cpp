#include "processors/sound/loudness.hpp"

#include <algorithm>
#include <cmath>
#include <new>

namespace kiln::processors::sound {
namespace {

// Which of the standard's weights a speaker gets.
int role_of(Speaker speaker) {
    if (speaker == Speaker::bass) return EBUR128_UNUSED;
    const bool beside = speaker == Speaker::surround_left || speaker == Speaker::surround_right;
    return beside ? EBUR128_LEFT_SURROUND : EBUR128_CENTER;
}

double to_hundredths(double decibels) {
    return std::round(decibels * 100) / 100;
}

}  // namespace

LoudnessMeter::LoudnessMeter(const Layout& layout, int rate, bool with_peak)
    : state_(ebur128_init(static_cast<unsigned>(layout.size()), static_cast<unsigned long>(rate),
                          EBUR128_MODE_I | (with_peak ? EBUR128_MODE_TRUE_PEAK : 0))) {
    if (!state_) throw std::bad_alloc();
    for (unsigned channel = 0; channel < layout.size(); ++channel)
        ebur128_set_channel(state_.get(), channel, role_of(layout[channel]));
}

void LoudnessMeter::add(std::span<const float> samples) {
    const std::size_t frames = samples.size() / state_->channels;
    if (ebur128_add_frames_float(state_.get(), samples.data(), frames) != EBUR128_SUCCESS)
        throw std::bad_alloc();
    frames_ += frames;
}

std::optional<double> LoudnessMeter::finish() {
    // The standard measures blocks of 400 ms, and has no answer for a sound shorter than one.
    const std::size_t block = 4 * (state_->samplerate / 10 + 1);
    if (frames_ < block) add(std::vector<float>((block - frames_) * state_->channels));
    double loudness = 0;
    ebur128_loudness_global(state_.get(), &loudness);
    if (!std::isfinite(loudness)) return std::nullopt;
    return to_hundredths(loudness);
}

double LoudnessMeter::true_peak() const {
    double highest = 0;
    for (unsigned channel = 0; channel < state_->channels; ++channel) {
        double peak = 0;
        ebur128_true_peak(state_.get(), channel, &peak);
        highest = std::max(highest, peak);
    }
    return to_hundredths(20 * std::log10(highest));
}

}  // namespace kiln::processors::sound
