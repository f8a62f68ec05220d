#include "coordinator/build/build.hpp"

#include "coordinator/build/sweep.hpp"

#include <algorithm>
#include <thread>

namespace kiln::build {
namespace {

// `saves` is false if another round follows.
BuildResult run_passes(Workspace& workspace, const BuildRequest& request, PassOptions options, bool saves) {
    // A file that changes while it is read, or a stale output in a new one's way, calls for another pass.
    constexpr int max_passes = 3;
    const bool is_whole_project = request.targets.empty();
    Activities activities;
    for (int number = 1;; ++number) {
        options.is_last = number == max_passes || options.shell || options.checks;
        Pass pass(workspace, options, activities);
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
        {
            const trace::Span span("evaluate");
            pass.evaluator.run();
        }
        if (pass.critical_path)
            pass.critical_path->record(workspace.nodes, pass.evaluator, workspace.store.size());
        const trace::Span span("tidy up and save");
        pass.wait_for_cache();
        if (pass.wants_retry()) {
            remove_blocking_outputs(pass);
            continue;
        }

        workspace.tidy_up();
        result.summary = summarize(pass, result.targets);
        result.shell_status = pass.shell_status;
        const bool is_complete = is_whole_project && result.summary.ok();
        if (is_complete) result.summary.removed = remove_stale_outputs(pass);
        if (!saves) return result;
        pass.path_times.save(pass);
        workspace.store.compact([&](NodeId node) {
            return !is_complete || pass.evaluator.is_done(node) || workspace.nodes.has(node, flag::action);
        });
        return result;
    }
}

std::string describe_sharing(const Workspace& workspace, const cache::Tier& tier,
                             const BuildRequest& request) {
    Hasher hasher;
    hasher.field(tier.options().location)
        .field(workspace.project.text_digest.bytes())
        .field(request.follows_runtime_dependencies);
    for (const project::Platform* platform : request.platforms) hasher.field(platform->name);
    for (const std::string& target : request.targets) hasher.field(target);
    return hasher.finish().hex();
}

}  // namespace

BuildResult run_build(Workspace& workspace, execute::Executor& executor, cache::Cache& cache,
                      const BuildRequest& request) {
    if (request.targets.empty() && workspace.project.targets.empty()) {
        throw UsageError("nothing to build: name a target, or set `targets` under [project] in kiln.toml");
    }
    PassOptions options{request.platforms, &executor, request.follows_runtime_dependencies};
    if (request.opens_shell) options.shell = request.targets.front();
    options.cache = &cache;
    const cache::Tier* shared = cache.writable_shared_tier();
    const std::string sharing = shared != nullptr ? describe_sharing(workspace, *shared, request) : "";
    options.offers_kept_results = shared != nullptr && !workspace.has_shared(sharing);
    BuildResult built = run_passes(workspace, request, options, !request.checks);
    cache.finish();
    if (shared != nullptr && shared->has_lost_nothing()) workspace.note_shared(sharing);
    if (!request.checks) return built;

    workspace.observer.note("running every action again, to compare the results");
    // So that a tool that writes the time is caught, even in a zip file's steps of two seconds.
    std::this_thread::sleep_for(std::chrono::seconds(2));
    options.checks = true;
    options.offers_kept_results = false;
    BuildResult checked = run_passes(workspace, request, options, true);
    checked.summary.removed += built.summary.removed;
    std::vector<Summary::Problem>& problems = checked.summary.problems;
    const auto subject = [](const Summary::Problem& problem) {
        return std::tie(problem.name, problem.platform);
    };
    std::vector<Summary::Problem> all;
    std::ranges::set_union(problems, built.summary.problems, std::back_inserter(all), {}, subject, subject);
    problems = std::move(all);
    return checked;
}

}  // namespace kiln::build
