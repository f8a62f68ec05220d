#include "coordinator/build/build.hpp"

#include "coordinator/build/sweep.hpp"

namespace kiln::build {

BuildResult run_build(Workspace& workspace, execute::Executor& executor, const BuildRequest& request) {
    // A file that changes while it is read, or a stale output in a new one's way, calls for another pass.
    constexpr int max_passes = 3;
    const bool is_whole_project = request.targets.empty();
    if (is_whole_project && workspace.project.targets.empty()) {
        throw UsageError("nothing to build: name a target, or set `targets` under [project] in kiln.toml");
    }

    Activities activities;
    for (int number = 1;; ++number) {
        Pass pass(workspace,
                  {request.platforms, &executor, request.follows_runtime_dependencies, number == max_passes},
                  activities);
        if (number == 1) {
            workspace.tidy_up();
            workspace.out.create();
            workspace.intermediates.create();
        }
        BuildResult result;
        for (const project::Platform* platform : request.platforms) {
            for (const std::string& target : is_whole_project ? workspace.project.targets : request.targets) {
                result.targets.push_back(pass.want_target(*platform, target));
            }
        }
        pass.evaluator.run();
        if (pass.wants_retry()) {
            remove_blocking_outputs(pass);
            continue;
        }

        workspace.tidy_up();
        result.summary = summarize(pass, result.targets);
        const bool is_complete = is_whole_project && result.summary.ok();
        if (is_complete) result.summary.removed = remove_stale_outputs(pass);
        workspace.store.compact([&](NodeId node) {
            return !is_complete || pass.evaluator.is_done(node) || workspace.nodes.has(node, flag::action);
        });
        return result;
    }
}

}  // namespace kiln::build
