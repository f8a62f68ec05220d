#include "processors/texture/mips.hpp"

#include "processors/texture/strips.hpp"

#include <algorithm>

namespace kiln::processors::texture {
namespace {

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

void narrow(std::span<const Sample> line, std::span<Sample> out) {
    // The usual case, for speed.
    if (line.size() % 2 == 0) {
        for (std::size_t x = 0; x < out.size(); ++x) out[x] = (line[2 * x] + line[2 * x + 1]) * 0.5F;
        return;
    }
    for (std::size_t x = 0; x < out.size(); ++x) {
        const Footprint across = footprint(x, line.size());
        Sample sum{};
        for (std::size_t tap = 0; tap < across.count; ++tap) sum += line[2 * x + tap] * across.shares[tap];
        out[x] = sum;
    }
}

}  // namespace

Size halved(Size size) {
    return {std::max(size.width / 2, 1U), std::max(size.height / 2, 1U)};
}

Raster<Sample> shrink(const sdk::Context& context, const SampleRows& level) {
    Raster<Sample> result(halved(level.size));
    for_each_strip(context, result.size, 1, [&](std::size_t top, std::size_t bottom) {
        const Raster<Sample> lines({level.size.width, 2});
        const std::span<Sample> scratch = lines.row(0);
        const std::span<Sample> line = lines.row(1);
        for (std::size_t y = top; y < bottom; ++y) {
            const Footprint down = footprint(y, level.size.height);
            for (std::size_t tap = 0; tap < down.count; ++tap) {
                const std::span<const Sample> row = level.read(2 * y + tap, scratch);
                const float share = down.shares[tap];
                if (tap == 0) {
                    for (std::size_t x = 0; x < row.size(); ++x) line[x] = row[x] * share;
                } else {
                    for (std::size_t x = 0; x < row.size(); ++x) line[x] += row[x] * share;
                }
            }
            narrow(line, result.row(y));
        }
    });
    return result;
}

}  // namespace kiln::processors::texture
