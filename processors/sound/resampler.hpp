// Changes the rate of a stream of interleaved samples.
#pragma once

#include <soxr.h>

#include <memory>
#include <span>
#include <stdexcept>
#include <vector>

namespace kiln::processors::sound {

class Resampler {
public:
    Resampler(int from, int to, std::size_t channels) : channels_(channels), block_(8192 * channels) {
        // At this quality soxr uses SSE, which every x86-64 has. Above it, soxr picks AVX at run time.
        const soxr_quality_spec_t quality = soxr_quality_spec(SOXR_HQ, 0);
        soxr_error_t error = nullptr;
        state_.reset(
            soxr_create(from, to, static_cast<unsigned>(channels), &error, nullptr, &quality, nullptr));
        if (error != nullptr) throw std::runtime_error(error);
    }

    // Passes `take` what is ready. No samples means the end, and brings out the rest.
    void convert(std::span<const float> samples, auto take) {
        std::size_t made = 0;
        do {
            std::size_t used = 0;
            const soxr_error_t error = soxr_process(state_.get(), samples.empty() ? nullptr : samples.data(),
                                                    samples.size() / channels_, &used, block_.data(),
                                                    block_.size() / channels_, &made);
            if (error != nullptr) throw std::runtime_error(error);
            take(std::span(block_).first(made * channels_));
            samples = samples.subspan(used * channels_);
            if (used > 0 && samples.empty()) return;
        } while (made > 0 || !samples.empty());
    }

private:
    std::size_t channels_;
    std::vector<float> block_;
    std::unique_ptr<soxr, decltype(&soxr_delete)> state_{nullptr, soxr_delete};
};

}  // namespace kiln::processors::sound
