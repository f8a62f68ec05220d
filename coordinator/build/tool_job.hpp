// Turns a `command` rule into what a host needs to run it.
#pragma once

#include "coordinator/build/workspace.hpp"

namespace kiln::build {

// The job has its input, outputs and needs already.
wire::ToolT make_tool(const Workspace& workspace, const project::Platform& platform,
                      const project::Derivation& derivation, const wire::JobT& job);

// What shapes the tool's world besides its arguments and environment, for its key.
std::string tool_terms(const project::Project& project, const project::Rule& rule);

// The name of the program that the command starts, if the rule alone says that it is in the project.
std::optional<std::string> program_in_project(const project::Derivation& derivation);

}  // namespace kiln::build
