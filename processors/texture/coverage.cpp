#include "processors/texture/coverage.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace kiln::processors::texture {
namespace {

constexpr float step = 1.0F / 255;

double count_from(std::span<const Sample> samples, float alpha) {
    return static_cast<double>(
        std::ranges::count_if(samples, [&](Sample sample) { return sample[3] >= alpha; }));
}

}  // namespace

Coverage::Coverage(const SampleRows& source, double cutoff)
    : lowest_passing_(static_cast<float>(std::ceil(cutoff * 255) / 255)) {
    std::vector<Sample> scratch(source.size.width);
    for (std::size_t y = 0; y < source.size.height; ++y)
        share_ += count_from(source.read(y, scratch), lowest_passing_ - step / 2);
    share_ /= static_cast<double>(source.size.area());
}

std::optional<float> Coverage::threshold(const Raster<Sample>& level) const {
    const double wanted = share_ * static_cast<double>(level.size.area());
    std::vector<float> alphas;
    alphas.reserve(level.size.area());
    for (const Sample sample : level.pixels) alphas.push_back(sample[3]);
    const auto marginal = alphas.begin() + static_cast<std::ptrdiff_t>(
                                               std::min(static_cast<std::size_t>(wanted), alphas.size() - 1));
    std::ranges::nth_element(alphas, marginal, std::ranges::greater());

    // Pixels with the marginal alpha pass or fail together. Either way the threshold goes halfway to the
    // next alpha, which leaves the most room for the errors of compression.
    float below = 0;
    float above = 1;
    for (const float alpha : alphas) {
        if (alpha < *marginal) below = std::max(below, alpha);
        if (alpha > *marginal) above = std::min(above, alpha);
    }
    const auto miss = [&](float from) { return std::abs(count_from(level.pixels, from) - wanted); };
    std::optional<float> best;
    double least = miss(lowest_passing_ - step / 2);
    for (const float candidate : {(below + *marginal) / 2, (*marginal + above) / 2}) {
        if (candidate <= 0 || candidate >= 1) continue;
        if (const double missed = miss(candidate); missed < least) {
            best = candidate;
            least = missed;
        }
    }
    return best;
}

void Coverage::apply(float threshold, std::span<Sample> values) const {
    for (Sample& value : values) {
        const float alpha = std::min(value[3], 1.0F);
        value[3] = alpha < threshold
                       ? (lowest_passing_ - step) * alpha / threshold
                       : lowest_passing_ + (1 - lowest_passing_) * (alpha - threshold) / (1 - threshold);
    }
}

}  // namespace kiln::processors::texture
