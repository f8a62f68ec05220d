// A whole build: evaluates the targets, tidies the outputs and saves the state.
#pragma once

#include "coordinator/build/summary.hpp"

namespace kiln::build {

struct BuildRequest {
    std::vector<const project::Platform*> platforms;
    std::vector<std::string> targets;  // Normalized. If there are none, the project's own
    bool follows_runtime_dependencies = true;
    bool checks = false;       // Runs every action once more, and fails those whose results differ
    bool opens_shell = false;  // In place of the one target's action

    // In place of targets: wants some nodes in each pass, and gives them.
    std::function<std::vector<NodeId>(Pass&)> start;
    // With a residence the workspace stays usable, and its owner tidies and compacts it.
    Residence* residence = nullptr;
    Activities* activities = nullptr;  // To keep them for a build that may be set aside
    bool is_taken_up = false;          // After it was
};

struct BuildResult {
    Summary summary;
    std::vector<NodeId> targets;  // By platform, then in the order asked
    std::optional<int> shell_status;
};

// The workspace is then good only for reading. Throws a UsageError if the rules do not suit their processors.
BuildResult run_build(Workspace& workspace, execute::Executor& executor, cache::Cache& cache,
                      const BuildRequest& request);

}  // namespace kiln::build
