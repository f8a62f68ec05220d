// Keeps the share of pixels that pass an alpha test alike in every level, so that leaves and fences
// neither thin out nor fill in with distance.
#pragma once

#include "processors/texture/samples.hpp"

#include <optional>

namespace kiln::processors::texture {

class Coverage {
public:
    // A pixel passes if its alpha is at least `cutoff`, which is above 0.
    Coverage(const SampleRows& source, double cutoff);

    // The alpha from which this level's pixels should pass; nothing if the cutoff does as well.
    std::optional<float> threshold(const Raster<Sample>& level) const;

    // Bends alpha so that `threshold` lands on the cutoff. Unlike scaling, this keeps solid areas solid.
    void apply(float threshold, std::span<Sample> values) const;

private:
    float lowest_passing_;  // An 8-bit value, so that rounding cannot carry a pixel across
    double share_ = 0;
};

}  // namespace kiln::processors::texture
