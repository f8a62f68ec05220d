// Makes a texture's next smaller level by averaging areas.
#pragma once

#include "processors/texture/samples.hpp"

#include <kiln/context.hpp>

namespace kiln::processors::texture {

// Each side is rounded down, but is at least 1.
Size halved(Size size);

Raster<Sample> shrink(const sdk::Context& context, const SampleRows& level);

}  // namespace kiln::processors::texture
