// The nodes for names that rules might derive, and for globs.
#pragma once

#include "coordinator/build/pass.hpp"

namespace kiln::build {

void compute_name(Pass& pass, graph::Evaluation& evaluation);
void compute_glob(Pass& pass, graph::Evaluation& evaluation);
void compute_contents(Pass& pass, graph::Evaluation& evaluation);

// Says that an absent name or source is absent, and what is known of why.
std::string describe_absence(const Nodes& nodes, NodeId node);

}  // namespace kiln::build
