#include "coordinator/service/asset_task.hpp"

#include "common/machine.hpp"
#include "common/name.hpp"
#include "common/scope_exit.hpp"
#include "coordinator/project/references.hpp"

#include <algorithm>

namespace kiln::service {

void AssetTask::add(AssetRequest request) {
    const std::scoped_lock lock(mutex_);
    if (request.subscribes) has_subscribers_ = true;
    incoming_.push_back({std::move(request)});
}

void AssetTask::perform(Resident& resident) {
    take_due(resident);
    for (Wish& wish : due_) {
        if (find_node(wish, resident.workspace()) && resident.standings[wish.node] != Standing::unknown)
            answer_from_state(wish, resident.workspace());
    }
    put_away();
    if (!due_.empty()) return cook(resident);
    // Another task has finished what this one began.
    if (audience_.has_begun()) audience_.finish({});
    activities_.reset();
}

void AssetTask::fail(std::exception_ptr error) {
    {
        const std::scoped_lock lock(mutex_);
        due_.splice(due_.end(), incoming_);
    }
    due_.splice(due_.end(), subscriptions_);
    // That is no fault of their assets. Their doors are about to close.
    if (message_of(error) == Stopping().what())
        due_.remove_if([](const Wish& wish) { return wish.request.subscribes; });
    for (Wish& wish : due_) {
        wish.node = graph::no_node;
        answer(wish, {message_of(error)});
    }
    put_away();
    opening_ = 0;
    audience_.finish({.error = std::move(error)});
}

void AssetTask::take_due(Resident& resident) {
    const std::scoped_lock lock(mutex_);

    due_.splice(due_.end(), incoming_);
    if (std::exchange(opening_, household_.openings) != household_.openings) {
        activities_.reset();
        due_.splice(due_.end(), subscriptions_);
        for (Wish& wish : due_) wish.node = graph::no_node;
    }
    // A request alone costs a look at two subscriptions, which is enough to keep cancelled ones from piling
    // up.
    for (std::size_t left = 2 * due_.size(); left > 0 && !subscriptions_.empty(); --left) {
        subscriptions_.splice(subscriptions_.end(), subscriptions_, subscriptions_.begin());
        if (subscriptions_.back().request.cancelled.stop_requested()) subscriptions_.pop_back();
    }
    const bool has_edits =
        std::exchange(edits_, resident.freshness().edits()) != resident.freshness().edits();
    const graph::Revision revision = resident.workspace().store.revision();
    const bool has_results = std::exchange(revision_, revision) != revision;
    for (auto next = subscriptions_.begin(); (has_edits || has_results) && next != subscriptions_.end();) {
        const auto wish = next++;
        if (wish->request.cancelled.stop_requested() || may_have_news(*wish, resident))
            due_.splice(due_.end(), subscriptions_, wish);
    }
    due_.remove_if([](const Wish& wish) { return wish.request.cancelled.stop_requested(); });
    for (Wish& wish : due_) wish.is_answered = false;
    has_subscribers_ = !subscriptions_.empty() ||
                       std::ranges::any_of(due_, [](const Wish& wish) { return wish.request.subscribes; });
}

bool AssetTask::may_have_news(const Wish& subscription, Resident& resident) const {
    const NodeId node = subscription.node;
    if (node == graph::no_node) return false;
    if (resident.standings[node] == Standing::unknown) return subscription.answered_at_edit != edits_;
    // Another task may have cooked it since.
    const build::Workspace& workspace = resident.workspace();
    return !subscription.has_succeeded ||
           std::max(workspace.store.changed_at(node),
                    workspace.store.changed_at(workspace.nodes.action_of(node))) > subscription.answered_in;
}

bool AssetTask::find_node(Wish& wish, const build::Workspace& workspace) {
    if (wish.node != graph::no_node) return true;
    try {
        const std::string& platform = wish.request.platform;
        const std::string& name = wish.request.name;
        if (!is_name(name))
            throw Error("'{}' is not a name: a plain path from the project's root", name.substr(0, 200));
        wish.node = workspace.nodes.get(
            build::Kind::name,
            workspace.choose_platform(platform.empty() ? std::vector<std::string>() : std::vector{platform}),
            name);
    } catch (const Error& error) {
        answer(wish, {.problem = error.what(), .is_unknown = true});
    }
    return !wish.is_answered;
}

void AssetTask::cook(Resident& resident) {
    build::Workspace& workspace = resident.workspace();
    const project::Preferences settled =
        project::settle_preferences(workspace.project.preferences, household_.preferences);
    execute::Executor& executor = resident.executor_for(this, true, settled, household_.preferences);
    cache::Cache cache(settled, settled.local_slots.value_or(core_count()),
                       [this](const std::string& message) { audience_.warn(message); });
    std::vector<std::string> platforms;
    for (const Wish& wish : due_) platforms.emplace_back(workspace.nodes.platform(wish.node));
    if (!activities_) activities_ = std::make_unique<build::Activities>();

    const auto start = [&](build::Pass& pass) {
        std::vector<NodeId> nodes;
        for (const Wish& wish : due_) pass.evaluator.want(nodes.emplace_back(wish.node), graph::no_node);
        for (Wish& wish : due_) {
            if (!wish.is_answered)
                pass.evaluator.when_done(wish.node, graph::no_node,
                                         [this, &wish, &pass] { answer_from_pass(wish, pass); });
        }
        return nodes;
    };
    const ScopeExit afterwards([this] { put_away(); });
    build::BuildResult result = build::run_build(workspace, executor, cache,
                                                 {.platforms = workspace.choose_platforms(platforms),
                                                  .follows_runtime_dependencies = false,
                                                  .start = start,
                                                  .residence = &resident,
                                                  .activities = activities_.get()});
    audience_.finish({std::move(result.summary)});
    activities_.reset();
}

void AssetTask::answer_from_pass(Wish& wish, build::Pass& pass) {
    if (pass.evaluator.phase(wish.node) == graph::Phase::succeeded)
        return answer_from_state(wish, pass.workspace);
    if (!pass.wants_retry()) answer(wish, {pass.failures.find(wish.node).message});
}

void AssetTask::answer_from_state(Wish& wish, build::Workspace& workspace) {
    const build::Nodes& nodes = workspace.nodes;
    wish.answered_in = workspace.store.revision();
    if (!nodes.has(wish.node, build::flag::derived))
        return answer(wish, {.problem = build::describe_underived(nodes, wish.node), .is_unknown = true});
    Asset asset{.content = build::content_of(*nodes.value(wish.node))};
    const project::Platform& platform = workspace.choose_platform({std::string(nodes.platform(wish.node))});
    for (const graph::Edge link : links_in(nodes.view(nodes.action_of(wish.node)).edges())) {
        // An engine that fetched the next level's pack in advance would have the whole game cooked.
        if (!project::refers_to_pack(platform, nodes.text(link.node())))
            asset.runtime_dependencies.emplace_back(nodes.text(link.node()));
    }
    try {
        asset.file = std::make_shared<File>(File::open(workspace.path_of(wish.node)));
    } catch (const Error& error) {
        asset = {error.what()};
    }
    answer(wish, std::move(asset));
}

void AssetTask::answer(Wish& wish, Asset asset) {
    const auto substance = [](const Asset& of) {
        return std::tie(of.problem, of.content, of.runtime_dependencies);
    };
    wish.is_answered = true;
    wish.answered_at_edit = edits_;
    wish.has_succeeded = asset.problem.empty() || asset.is_unknown;
    if (wish.last && substance(*wish.last) == substance(asset)) return;
    if (!wish.request.cancelled.stop_requested()) wish.request.on_answer(asset);
    asset.file.reset();
    wish.last = std::move(asset);
}

void AssetTask::put_away() {
    for (auto next = due_.begin(); next != due_.end();) {
        const auto wish = next++;
        if (wish->is_answered && wish->request.subscribes) {
            subscriptions_.splice(subscriptions_.end(), due_, wish);
        } else if (wish->is_answered) {
            due_.erase(wish);
        }
    }
}

}  // namespace kiln::service
