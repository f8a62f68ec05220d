// The nodes for what tools use outside the project. None of them fails for what it finds, or waits for an
// action, so they can be checked in any order.
#pragma once

#include "coordinator/build/pass.hpp"

namespace kiln::build {

void compute_system(Pass& pass, graph::Evaluation& evaluation);
void compute_system_listing(Pass& pass, graph::Evaluation& evaluation);
void compute_library(Pass& pass, graph::Evaluation& evaluation);
void compute_sandbox(Pass& pass, graph::Evaluation& evaluation);
void compute_tool_set(Pass& pass, graph::Evaluation& evaluation);

// The node for those of the accesses that are outside the project. Throws an Error if one is malformed.
NodeId tool_set_of(Pass& pass, std::span<const wire::QueryT> accesses);
// Of one such access.
NodeId system_node(const Nodes& nodes, wire::QueryKind kind, std::string_view name);

}  // namespace kiln::build
