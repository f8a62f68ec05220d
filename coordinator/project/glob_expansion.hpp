// Finds the names that a glob matches, by running rules forwards from the sources that they could use.
#pragma once

#include "coordinator/project/glob.hpp"
#include "coordinator/project/resolver.hpp"

namespace kiln::project {

enum class GlobScope { derived_names, all_names };

// Sorted. Lists only the folders that could matter, and builds only the folder outputs that could.
std::vector<std::string> expand_glob(const Glob& glob, GlobScope scope, const Platform& platform, Tree& tree);

// Whether the name could be a folder that exists only through the outputs in it, whatever else exists.
bool may_hold_outputs(const Platform& platform, std::string_view name);
// Whether it is one.
bool holds_outputs(const Platform& platform, std::string_view name, Tree& tree);

}  // namespace kiln::project
