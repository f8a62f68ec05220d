// Spreads work on an image over idle cores.
#pragma once

#include "processors/texture/image.hpp"

#include <kiln/context.hpp>

#include <algorithm>

namespace kiln::processors::texture {

// Calls `task(top, bottom)` for ranges that cover the rows of an image, each starting at a multiple of
// `step`. The ranges depend only on the size, so results cannot depend on how many cores help.
void for_each_strip(const sdk::Context& context, Size size, std::size_t step, auto task) {
    constexpr std::size_t pixels_a_task = 16384;
    const std::size_t rows = std::max<std::size_t>(pixels_a_task / size.width / step, 1) * step;
    context.spread((size.height + rows - 1) / rows, [&](std::size_t index) {
        task(index * rows, std::min<std::size_t>((index + 1) * rows, size.height));
    });
}

}  // namespace kiln::processors::texture
