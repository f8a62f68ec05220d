#include "coordinator/build/build.hpp"

#include "coordinator/build/sweep.hpp"

#include <algorithm>
#include <thread>

namespace kiln::build {
namespace {

Digest digest_of(const Workspace& workspace, const BuildRequest& request, std::string_view purpose) {
    Hasher hasher;
    hasher.field(purpose)
        .field(workspace.project.text_digest.bytes())
        .field(request.follows_runtime_dependencies)
        .field(request.platforms.size());
    for (const project::Platform* platform : request.platforms) hasher.field(platform->name);
    for (const std::string& target : request.targets) hasher.field(target);
    return hasher.finish();
}

std::vector<NodeId> want_targets(Pass& pass, const BuildRequest& request) {
    if (request.start) return request.start(pass);
    std::vector<NodeId> targets;
    for (const project::Platform* platform : request.platforms) {
        for (const std::string& target : request.targets.empty() ? pass.project.targets : request.targets)
            targets.push_back(pass.want_target(*platform, target));
    }
    return targets;
}

bool is_complete(const BuildRequest& request, const Summary& summary) {
    return request.targets.empty() && !request.start && summary.ok();
}

Summary sum_up_and_sweep(Pass& pass, const BuildRequest& request, std::span<const NodeId> targets) {
    pass.take_in_settled();
    Summary summary = summarize(pass, targets);
    if (is_complete(request, summary)) summary.removed = remove_stale_outputs(pass);
    return summary;
}

// An edit seldom changes which actions a build reaches. Then only those that were examined need counting, and
// nothing can have gone stale.
Summary sum_up_in_residence(Pass& pass, const BuildRequest& request, std::span<const NodeId> targets,
                            bool is_only_pass) {
    const state::Store& store = pass.workspace.store;
    auto& successes = request.residence->successes;
    std::erase_if(successes, [&](const auto& success) { return success.second.shape != store.shape(); });
    const Digest key = digest_of(pass.workspace, request, "");
    const auto last = successes.find(key);
    if (last != successes.end() && is_only_pass && pass.failures.is_empty())
        return summarize_changes(pass, last->second.actions);

    Summary summary = sum_up_and_sweep(pass, request, targets);
    pass.path_times.save(pass);
    const Summary::Counts& counts = summary.actions;
    if (summary.ok() && request.follows_runtime_dependencies)
        successes[key] = {store.shape(), counts.ran + counts.cached + counts.up_to_date};
    return summary;
}

// `saves` is false if another round follows.
BuildResult run_passes(Workspace& workspace, const BuildRequest& request, PassOptions options, bool saves) {
    // A file that changes while it is read, or a stale output in a new one's way, calls for another pass.
    constexpr int max_passes = 3;
    std::optional<Activities> own_activities;
    Activities& activities = request.activities != nullptr ? *request.activities : own_activities.emplace();
    for (int number = 1;; ++number) {
        options.is_last = number == max_passes || options.shell || options.checks;
        Pass pass(workspace, options, activities);
        if (number == 1 && request.residence == nullptr) {
            workspace.tidy_up();
            workspace.out.create();
            workspace.intermediates.create();
        }
        BuildResult result{.targets = want_targets(pass, request)};
        {
            const trace::Span span("evaluate");
            pass.run();
        }
        if (pass.critical_path)
            pass.critical_path->record(workspace.nodes, pass.evaluator, workspace.store.size());
        const trace::Span span("tidy up and save");
        pass.wait_for_cache();
        if (pass.wants_retry()) {
            remove_blocking_outputs(pass);
            continue;
        }
        if (request.residence != nullptr) {
            workspace.store.flush();
            result.summary =
                sum_up_in_residence(pass, request, result.targets, number == 1 && !request.is_taken_up);
            return result;
        }

        workspace.tidy_up();
        result.summary = sum_up_and_sweep(pass, request, result.targets);
        result.shell_status = pass.shell_status;
        if (!saves) return result;
        pass.path_times.save(pass);
        workspace.store.compact([&, keeps_all = !is_complete(request, result.summary)](NodeId node) {
            return keeps_all || pass.evaluator.is_done(node) || workspace.nodes.has(node, flag::action);
        });
        return result;
    }
}

}  // namespace

BuildResult run_build(Workspace& workspace, execute::Executor& executor, cache::Cache& cache,
                      const BuildRequest& request) {
    if (request.targets.empty() && !request.start && workspace.project.targets.empty()) {
        throw UsageError("nothing to build: name a target, or set `targets` under [project] in kiln.toml");
    }
    PassOptions options{request.platforms, &executor, request.follows_runtime_dependencies};
    if (request.opens_shell) options.shell = request.targets.front();
    options.cache = &cache;
    options.residence = request.residence;
    const cache::Tier* shared = request.start ? nullptr : cache.writable_shared_tier();
    const std::string sharing =
        shared != nullptr ? digest_of(workspace, request, shared->options().location).hex() : "";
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
