// Checks what a node saw outside the graph, by stamps alone.
#pragma once

#include "coordinator/build/workspace.hpp"

namespace kiln::build {

// False if it has changed, or a stamp cannot tell. From any thread.
bool looks_unchanged(Workspace& workspace, NodeId node);

}  // namespace kiln::build
