// Reads where a prop stands, with the same result on every machine.
#pragma once

#include "processors/level/level_generated.h"

#include <kiln/json.hpp>

namespace kiln::processors::level {

// From the object's optional `position`, `rotation` and `scale`.
cooked::LevelTransform read_transform(const sdk::Json& prop);

}  // namespace kiln::processors::level
