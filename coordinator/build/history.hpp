// The last run of each action, failed or not, as the state has it.
#pragma once

#include "coordinator/build/workspace.hpp"

namespace kiln::build {

// Whether the name is among an action's declared outputs, or within one. A folder needs no slash.
bool is_output_of(std::span<const std::string> declared, std::string_view name);

// These two are for the thread that evaluates the action's node.
void remember_failure(Workspace& workspace, NodeId action, const stored::ActionT& run);
void forget_failure(Workspace& workspace, NodeId action);

// These give the record of the action that has the name as an output: of its last success, and of a
// failure since.
std::optional<NodeId> find_success(const Workspace& workspace, const project::Platform& platform,
                                   std::string_view name);
const stored::Action* find_failure(const Workspace& workspace, const project::Platform& platform,
                                   std::string_view name);

std::vector<wire::LogLineT> log_of(const stored::Action& run);

}  // namespace kiln::build
