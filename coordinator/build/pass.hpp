// One evaluation of a workspace's graph: gives the evaluator's nodes their meaning, and holds what
// their logic shares. A build is one pass, or a few if files change under it.
#pragma once

#include "coordinator/build/admission.hpp"
#include "coordinator/build/critical_path.hpp"
#include "coordinator/build/failures.hpp"
#include "coordinator/build/node_map.hpp"
#include "coordinator/build/path_times.hpp"
#include "coordinator/build/processors.hpp"
#include "coordinator/build/reach.hpp"
#include "coordinator/build/residence.hpp"
#include "coordinator/build/workspace.hpp"
#include "coordinator/cache/cache.hpp"
#include "coordinator/graph/evaluator.hpp"

namespace kiln::build {

// What has become of an action during a build. It lasts from pass to pass. One that `differs` has been
// checked, and has a failure although its node stands.
enum class Activity : std::uint8_t { none, examined, queued, cached, ran, ran_remotely, differs };
using Activities = graph::NodeArray<Activity>;

struct PassOptions {
    std::vector<const project::Platform*> platforms;
    // Null for a dry run, in which an action that would run fails, with the reason as its message.
    execute::Executor* executor = nullptr;
    bool follows_runtime_dependencies = true;
    bool is_last = true;
    // Actions that are up to date run again, and are compared with their results.
    bool checks = false;
    // In place of the action with this output, a shell runs.
    std::optional<std::string> shell;

    cache::Cache* cache = nullptr;
    // Results that are up to date go to the shared cache too, if it lacks them.
    bool offers_kept_results = false;
    // In a dry run, the cache is asked only about the action with this output.
    std::optional<std::string> subject;

    Residence* residence = nullptr;
};

// What a dry run found out about its subject's action, if that would run.
struct Forecast {
    Digest static_key;
    std::string cache;
};

class CacheLookup;
struct ClosureWalk;
class RunHistory;

// What an action's node keeps from one attempt to the next.
struct Unfinished {
    std::shared_ptr<execute::PausedRun> paused;
    std::shared_ptr<CacheLookup> lookup;
    // Of a run that an earlier pass began: it waits here until what it saw has been examined in this one.
    std::optional<execute::Outcome> outcome;
    std::shared_ptr<RunHistory> history;
};

class Pass final : public graph::Logic {
public:
    // Throws a UsageError if the rules do not suit their processors.
    Pass(Workspace& opened, PassOptions chosen, Activities& lasting);
    // Waits for the cache's writers, which read the graph.
    ~Pass() override;

    // Starts on a normalized name or glob, and returns its node.
    NodeId want_target(const project::Platform& platform, std::string target);

    // Until all that is wanted is done. Throws SetAside.
    void run();
    // In a residence, what was known to be up to date has not been visited. Afterwards all that the pass
    // reaches is done.
    void take_in_settled();
    void for_each_done(const std::function<void(NodeId)>& visit) const;
    // If this is true, the pass is set aside, and the caller must leave its work for another.
    bool gives_way();

    const project::Platform& platform_of(NodeId node) const;
    ActionName name_of(NodeId action) const { return {nodes.platform(action), nodes.text(action)}; }
    bool is_action(NodeId node) const;

    // As Evaluation::ready, but if a dependency has failed, so does the node, and this is false.
    [[nodiscard]] bool ready(graph::Evaluation& evaluation);
    // Fails the node for a reason of its own.
    void fail(graph::Evaluation& evaluation, std::span<const wire::LogLineT> log,
              Verdict verdict = Verdict::failed);
    void fail(graph::Evaluation& evaluation, std::string message);

    // Actions that only some slots can take have their own, or they could keep out all others.
    Throttle& throttle_for(const project::Rule& rule);

    void wait_for_cache() const;

    // Says nothing if the topic has come up in this pass.
    void warn_once(const std::string& topic, const std::string& message);

    // Asks for another pass. Returns whether there will be one.
    bool retry(const std::optional<std::string>& blocked_path = std::nullopt);
    bool wants_retry() const { return wants_retry_ || is_cut_short_; }
    const std::vector<std::string>& blocked_paths() const { return blocked_paths_; }

    Workspace& workspace;
    const project::Project& project = workspace.project;
    const Nodes& nodes = workspace.nodes;
    const PassOptions options;
    Activities& activities;
    graph::Evaluator evaluator;
    Failures failures;
    Reach reach;
    Processors processors;
    Twins twins;
    PathTimes path_times{workspace.layout.state()};
    const std::unique_ptr<CriticalPath> critical_path =
        trace::is_on() ? std::make_unique<CriticalPath>() : nullptr;
    NodeMap<Unfinished> unfinished;
    NodeMap<ClosureWalk> closure_walks;
    NodeMap<std::vector<NodeId>> tool_set_members;
    std::optional<int> shell_status;
    std::optional<Forecast> forecast;
    std::once_flag first_action_queued;
    const NodeId config = nodes.get(Kind::config, "");

private:
    bool is_settled(NodeId node) const override;
    void passed_over(NodeId node) override { reach.add(node, false); }
    bool still_holds(NodeId node) override;
    void compute(graph::Evaluation& evaluation) override;
    void succeeded(NodeId node) override;
    void found_cycle(std::span<const NodeId> members, std::span<const NodeId> loop) override;

    bool follows_links_of(NodeId node) const;
    void compute_config(graph::Evaluation& evaluation);
    void record_failure(NodeId node, Failure failure, std::span<const wire::LogLineT> log, Verdict verdict);

    Throttle common_throttle_;
    std::mutex mutex_;
    std::map<std::tuple<bool, std::string, std::vector<std::string>>, Throttle> other_throttles_;
    std::set<std::string> warned_;
    std::atomic<bool> wants_retry_ = false;
    bool has_begun_ = false;
    std::atomic<bool> is_cut_short_ = false;
    std::vector<std::string> blocked_paths_;
};

}  // namespace kiln::build
