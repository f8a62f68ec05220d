// Exports what the state knows of assets and actions to SQLite. docs/commands.md gives the tables.
#pragma once

#include "coordinator/build/workspace.hpp"

namespace kiln::build {

// Replaces an earlier export, but no other file. Returns how many assets it holds.
std::size_t export_database(const Workspace& workspace,
                            const std::vector<const project::Platform*>& platforms, const std::string& path);

}  // namespace kiln::build
