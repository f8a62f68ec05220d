#include "processors/texture/png_filters.hpp"

#include <cstring>

namespace kiln::processors::texture {
namespace {

enum Filter : std::uint8_t { none, sub, up, average, paeth };

// A pixel depends on the one before, so only its own bytes can be worked on together, one a lane.
using Lanes = std::int16_t __attribute__((vector_size(16)));
using Bytes = std::uint8_t __attribute__((vector_size(filter_slack)));

Lanes load(const std::uint8_t* from) {
    Bytes bytes;
    std::memcpy(&bytes, from, sizeof(bytes));
    return __builtin_convertvector(bytes, Lanes);
}

Lanes magnitude(Lanes value) {
    const Lanes negated = -value;
    return value > negated ? value : negated;
}

// Whichever neighbour is nearest to left + top - corner; the earliest, if they tie.
Lanes nearest(Lanes left, Lanes top, Lanes corner) {
    const Lanes to_left = magnitude(top - corner);
    const Lanes to_top = magnitude(left - corner);
    const Lanes to_corner = magnitude((top - corner) + (left - corner));
    const Lanes to_other = to_top < to_corner ? to_top : to_corner;
    return to_left > to_other ? (to_top > to_corner ? corner : top) : left;
}

template <std::size_t Stride>
void add_predictions(std::span<std::uint8_t> row, const std::uint8_t* above, auto predict) {
    Lanes left{};
    Lanes corner{};
    for (std::size_t x = 0; x < row.size(); x += Stride) {
        const Lanes top = load(above + x);
        left = (load(&row[x]) + predict(left, top, corner)) & 255;
        corner = top;
        const Bytes bytes = __builtin_convertvector(left, Bytes);
        std::memcpy(&row[x], &bytes, Stride);
    }
}

void add_predictions(std::span<std::uint8_t> row, const std::uint8_t* above, std::size_t stride,
                     auto predict) {
    switch (stride) {
        case 1: return add_predictions<1>(row, above, predict);
        case 2: return add_predictions<2>(row, above, predict);
        case 3: return add_predictions<3>(row, above, predict);
        case 4: return add_predictions<4>(row, above, predict);
        case 6: return add_predictions<6>(row, above, predict);
        default: return add_predictions<8>(row, above, predict);
    }
}

}  // namespace

bool unfilter(std::uint8_t filter, std::span<std::uint8_t> row, const std::uint8_t* above,
              std::size_t stride) {
    if (filter == sub) {
        add_predictions(row, above, stride, [](Lanes left, Lanes, Lanes) { return left; });
    } else if (filter == up) {
        for (std::size_t x = 0; x < row.size(); ++x) row[x] = static_cast<std::uint8_t>(row[x] + above[x]);
    } else if (filter == average) {
        add_predictions(row, above, stride, [](Lanes left, Lanes top, Lanes) { return (left + top) >> 1; });
    } else if (filter == paeth) {
        add_predictions(row, above, stride,
                        [](Lanes left, Lanes top, Lanes corner) { return nearest(left, top, corner); });
    }
    return filter <= paeth;
}

}  // namespace kiln::processors::texture
