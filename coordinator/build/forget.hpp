// Makes an action run again, although its key has not changed.
#pragma once

#include "coordinator/build/workspace.hpp"
#include "coordinator/cache/cache.hpp"

namespace kiln::build {

struct Forgotten {
    std::vector<std::string> from;      // The state, and tiers
    std::vector<std::string> still_in;  // Tiers that could not be written
};

// Drops the record of the action that has the name as an output, and the entries under the static keys that
// it has now and had last. Throws an Error if no action has that output.
Forgotten forget(Workspace& workspace, cache::Cache& cache, const project::Platform& platform,
                 const std::string& name);

}  // namespace kiln::build
