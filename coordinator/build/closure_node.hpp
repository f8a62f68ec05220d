// The node of an action's closure: all that its roots reach over runtime dependencies.
#pragma once

#include "coordinator/build/pass.hpp"

namespace kiln::build {

void compute_closure(Pass& pass, graph::Evaluation& evaluation);

}  // namespace kiln::build
