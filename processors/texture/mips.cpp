#include "processors/texture/mips.hpp"

#include "processors/texture/srgb.hpp"

#include <algorithm>

namespace kiln::processors::texture {
namespace {

// Linear colour times its weight, then alpha. Levels are made from these, so rounding to eight bits
// does not add up down the chain.
using Sample = float __attribute__((vector_size(16)));

class SampleCodec {
public:
    explicit SampleCodec(MipOptions options)
        : colour_(options.srgb ? srgb_transfer : linear_transfer), weighted_(options.alpha_is_opacity) {}

    Sample decode(const Pixel& pixel) const {
        // Never quite zero, so that a wholly transparent area keeps its own average colour.
        const float alpha = linear_transfer.decode(pixel[3]) + 1e-12F;
        const float weight = weighted_ ? alpha : 1;
        return Sample{colour_.decode(pixel[0]), colour_.decode(pixel[1]), colour_.decode(pixel[2]), alpha} *
               Sample{weight, weight, weight, 1};
    }

    Pixel encode(Sample sample) const {
        const Sample colour = weighted_ ? sample / sample[3] : sample;
        return {colour_.encode(colour[0]), colour_.encode(colour[1]), colour_.encode(colour[2]),
                linear_transfer.encode(sample[3])};
    }

private:
    const Transfer& colour_;
    bool weighted_;
};

// The shares that pixels 2i, 2i+1 and 2i+2 of a line have in pixel i of the line half as long.
struct Footprint {
    std::size_t count;
    std::array<float, 3> shares;
};

Footprint footprint(std::size_t index, std::size_t length) {
    if (length == 1) return {1, {1}};
    if (length % 2 == 0) return {2, {0.5F, 0.5F}};
    const std::size_t half = length / 2;
    const auto share = [&](std::size_t part) {
        return static_cast<float>(part) / static_cast<float>(length);
    };
    return {3, {share(half - index), share(half), share(index + 1)}};
}

Size halved(Size size) {
    return {std::max(size.width / 2, 1U), std::max(size.height / 2, 1U)};
}

// `sample_at` takes an index into the rows of an image of `size`.
std::vector<Sample> shrink(Size size, auto sample_at) {
    const Size half = halved(size);
    std::vector<Sample> result(half.area());
    std::vector<Sample> line(size.width);
    for (std::size_t y = 0; y < half.height; ++y) {
        std::ranges::fill(line, Sample{});
        const Footprint down = footprint(y, size.height);
        for (std::size_t tap = 0; tap < down.count; ++tap) {
            const std::size_t start = (2 * y + tap) * size.width;
            for (std::size_t x = 0; x < size.width; ++x) line[x] += sample_at(start + x) * down.shares[tap];
        }
        for (std::size_t x = 0; x < half.width; ++x) {
            const Footprint across = footprint(x, size.width);
            Sample sum{};
            for (std::size_t tap = 0; tap < across.count; ++tap)
                sum += line[2 * x + tap] * across.shares[tap];
            result[y * half.width + x] = sum;
        }
    }
    return result;
}

}  // namespace

void for_each_mip(const Image& top, MipOptions options, const std::function<void(const Image&)>& take) {
    const SampleCodec codec(options);
    std::vector<Sample> samples;
    for (Size size = top.size; size.area() > 1; size = halved(size)) {
        samples = samples.empty()
                      ? shrink(size, [&](std::size_t index) { return codec.decode(top.pixels[index]); })
                      : shrink(size, [&](std::size_t index) { return samples[index]; });
        Image level(halved(size));
        std::ranges::transform(samples, level.pixels.begin(),
                               [&](Sample sample) { return codec.encode(sample); });
        take(level);
    }
}

}  // namespace kiln::processors::texture
