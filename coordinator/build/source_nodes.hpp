// The nodes for source folders and files. Each depends on its folder's listing, which decides whether
// it exists, so an absent name costs a no-op nothing.
#pragma once

#include "coordinator/build/pass.hpp"

namespace kiln::build {

void compute_folder(Pass& pass, graph::Evaluation& evaluation);
void compute_source(Pass& pass, graph::Evaluation& evaluation);

}  // namespace kiln::build
