// Runs a shell in place of an action's tool, with all that the tool would see.
#pragma once

#include "coordinator/build/planned_action.hpp"

namespace kiln::build {

// Leaves the exit status in the pass. The node fails, quietly, and keeps its last result.
void open_shell(Pass& pass, graph::Evaluation& evaluation, const std::shared_ptr<PlannedAction>& action);

}  // namespace kiln::build
