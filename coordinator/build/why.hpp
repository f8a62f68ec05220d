// Explains one name, from the recorded state and a dry run. Builds and writes nothing.
#pragma once

#include "coordinator/build/residence.hpp"
#include "coordinator/build/workspace.hpp"
#include "coordinator/cache/cache.hpp"

namespace kiln::build {

struct Explanation {
    std::string text;
    bool is_known = true;  // False if the name is neither a source nor an output
};

std::vector<Explanation> explain(Workspace& workspace, cache::Cache& cache,
                                 const std::vector<const project::Platform*>& platforms,
                                 const std::string& name, Residence* residence = nullptr);

}  // namespace kiln::build
