// Removes outputs that Kiln wrote earlier and a pass no longer reached.
#pragma once

#include "coordinator/build/pass.hpp"

namespace kiln::build {

// After a pass that built all of the project's targets. Returns how many files were removed.
std::size_t remove_stale_outputs(Pass& pass);

// After any pass: only those that stood in the way of new outputs.
void remove_blocking_outputs(Pass& pass);

}  // namespace kiln::build
