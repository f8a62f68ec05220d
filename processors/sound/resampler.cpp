#include "processors/sound/resampler.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace kiln::processors::sound {
namespace {

constexpr std::size_t predictor_order = 16;
// How much of the sound a prediction learns from, in margins.
constexpr std::size_t history_margins = 2;

// Burg's method, whose predictors are always stable. The first coefficient is 1.
std::vector<double> fit_predictor(const std::vector<double>& signal) {
    std::vector<double> predictor{1}, forward = signal, backward = signal;
    for (std::size_t order = 1; order <= std::min(predictor_order, signal.size() / 4); ++order) {
        double product = 0, energy = 1e-12;
        for (std::size_t i = order; i < signal.size(); ++i) {
            product += forward[i] * backward[i - order];
            energy += forward[i] * forward[i] + backward[i - order] * backward[i - order];
        }
        const double reflection = -2 * product / energy;
        for (std::size_t i = order; i < signal.size(); ++i) {
            const double ahead = forward[i];
            forward[i] += reflection * backward[i - order];
            backward[i - order] += reflection * ahead;
        }
        predictor.push_back(0);
        const std::vector<double> before = predictor;
        for (std::size_t i = 1; i <= order; ++i) predictor[i] += reflection * before[order - i];
    }
    return predictor;
}

// What would follow `history`, fading to silence.
std::vector<float> predict(std::span<const float> history, std::size_t channels, std::size_t frames) {
    std::vector<float> future(frames * channels);
    for (std::size_t channel = 0; channel < channels; ++channel) {
        std::vector<double> signal;
        for (std::size_t i = channel; i < history.size(); i += channels) signal.push_back(history[i]);
        const std::vector<double> predictor = fit_predictor(signal);
        for (std::size_t frame = 0; frame < frames; ++frame) {
            signal.push_back(
                -std::inner_product(predictor.begin() + 1, predictor.end(), signal.rbegin(), 0.0));
            const double left = 1 - static_cast<double>(frame) / static_cast<double>(frames);
            future[frame * channels + channel] =
                static_cast<float>(signal.back() * left * left * (3 - 2 * left));
        }
    }
    return future;
}

}  // namespace

Resampler::Resampler(int rate, std::size_t channels, Sink sink)
    : rate_(static_cast<std::size_t>(rate)),
      channels_(channels),
      sink_(std::move(sink)),
      margin_((rate_ * margin_frames + opus_rate - 1) / opus_rate),
      block_(8192 * channels) {
    // At this quality soxr uses SSE, which every x86-64 has. Above it, soxr picks AVX at run time.
    const soxr_quality_spec_t quality = soxr_quality_spec(SOXR_HQ, 0);
    soxr_error_t error = nullptr;
    state_.reset(
        soxr_create(rate, opus_rate, static_cast<unsigned>(channels), &error, nullptr, &quality, nullptr));
    if (error != nullptr) throw std::runtime_error(error);
}

void Resampler::add(std::span<const float> samples) {
    const std::size_t history = history_margins * margin_ * channels_,
                      usable = std::min(samples.size(), history);
    if (latest_.empty()) start(samples.first(usable));
    convert(samples);
    latest_.insert(latest_.end(), samples.end() - static_cast<std::ptrdiff_t>(usable), samples.end());
    if (latest_.size() > history)
        latest_.erase(latest_.begin(), latest_.end() - static_cast<std::ptrdiff_t>(history));
}

void Resampler::start(std::span<const float> first) {
    // Reversing the samples also reverses the channels, and reversing again puts both right.
    std::vector<float> lead = predict(std::vector(first.rbegin(), first.rend()), channels_, margin_);
    // The sound's first frame must fall exactly on a frame of the output.
    const std::size_t period = rate_ / std::gcd(rate_, std::size_t{opus_rate});
    const std::size_t frames = (margin_ + period - 1) / period * period;
    surplus_ = (frames * opus_rate / rate_ - margin_frames) * channels_;
    lead.resize(frames * channels_);
    std::ranges::reverse(lead);
    convert(lead);
}

void Resampler::finish() {
    convert(predict(latest_, channels_, margin_));
    convert({});
}

void Resampler::convert(std::span<const float> samples) {
    const bool ending = samples.empty();
    std::size_t made = 0;
    do {
        std::size_t used = 0;
        const soxr_error_t error =
            soxr_process(state_.get(), ending ? nullptr : samples.data(), samples.size() / channels_, &used,
                         block_.data(), block_.size() / channels_, &made);
        if (error != nullptr) throw std::runtime_error(error);
        const std::size_t dropped = std::min(surplus_, made * channels_);
        surplus_ -= dropped;
        sink_(std::span(block_).first(made * channels_).subspan(dropped));
        samples = samples.subspan(used * channels_);
    } while (ending ? made > 0 : !samples.empty());
}

}  // namespace kiln::processors::sound
