#include "coordinator/build/summary.hpp"

#include "coordinator/build/name_nodes.hpp"

#include <algorithm>

namespace kiln::build {
namespace {

using graph::Phase;

// Of an action whose node has succeeded.
void count(Activity activity, Summary::Counts& counts) {
    ++(activity == Activity::differs  ? counts.failed
       : activity >= Activity::ran    ? counts.ran
       : activity == Activity::cached ? counts.cached
                                      : counts.up_to_date);
    if (activity == Activity::ran_remotely) ++counts.remote;
}

class Summarizer {
public:
    explicit Summarizer(const Pass& pass) : pass_(pass), nodes_(pass.nodes) {}

    Summary summarize(std::span<const NodeId> targets) {
        std::vector<NodeId> provisional;
        pass_.for_each_done([&](NodeId node) {
            if (pass_.is_action(node)) count_action(node);
            if (!has_failed(node) && nodes_.has(node, flag::provisional)) provisional.push_back(node);
        });
        check_stand_ins(provisional);
        check_targets(targets);
        const auto order = [](const Summary::Problem& problem) {
            return std::tie(problem.name, problem.platform, problem.message);
        };
        std::ranges::sort(summary_.problems, {}, order);
        const auto repeats = std::ranges::unique(summary_.problems, {}, order);
        summary_.problems.erase(repeats.begin(), repeats.end());
        return std::move(summary_);
    }

private:
    bool has_failed(NodeId node) const { return pass_.evaluator.phase(node) == Phase::failed; }

    void count_action(NodeId node) {
        Summary::Counts& counts = summary_.actions;
        if (has_failed(node)) {
            const Failure& failure = pass_.failures.find(node);
            ++(failure.origin == node ? counts.failed : counts.skipped);
            if (failure.origin == node) add(node, failure.message);
            return;
        }
        const Activity activity = pass_.activities[node];
        if (activity == Activity::differs) add(node, pass_.failures.find(node).message);
        count(activity, counts);
        if (!pass_.options.follows_runtime_dependencies) return;

        for (const graph::Edge link : links_in(nodes_.view(node).edges())) {
            if (has_failed(link.node())) {
                add_unless_an_action_has(link.node());
            } else if (nodes_.kind(link.node()) == Kind::name && !nodes_.has(link.node(), flag::derived)) {
                std::vector<std::string> chain = chain_of(pass_, node);
                chain.insert(chain.begin(), nodes_.label(node));
                summary_.problems.push_back(
                    {nodes_.label(link.node()), std::string(nodes_.platform(node)),
                     fmt::format("{}: needs '{}' at run time, but {}", nodes_.text(node),
                                 nodes_.text(link.node()), describe_underived(nodes_, link.node())),
                     std::move(chain)});
            }
        }
    }

    // The build fails although the packs were made. What a closure has bound, no emitter answers for.
    void check_stand_ins(std::span<const NodeId> closures) {
        std::set<std::pair<std::string, std::string>> reported;
        for (const Summary::Problem& problem : summary_.problems)
            reported.emplace(problem.platform, problem.name);
        for (const NodeId closure : closures) {
            for (const wire::Member* member : items_of(nodes_.value(closure)->closure()->members())) {
                const std::string_view name = view_of(member->name());
                if (member->stand_in() == nullptr || !reported.emplace(nodes_.platform(closure), name).second)
                    continue;
                const NodeId node = nodes_.get(Kind::name, pass_.platform_of(closure), name);
                if (has_failed(node)) {
                    add_unless_an_action_has(node);
                } else {
                    add(node, describe_absence(nodes_, node));
                }
            }
        }
    }

    void check_targets(std::span<const NodeId> targets) {
        for (const NodeId target : targets) {
            const bool is_glob = nodes_.kind(target) == Kind::target_glob;
            if (has_failed(target)) {
                add_unless_an_action_has(target);
            } else if (is_glob ? links_in(nodes_.view(target).edges()).empty()
                               : !nodes_.has(target, flag::derived)) {
                add(target, is_glob ? fmt::format("the target '{}' matches nothing that a rule builds",
                                                  nodes_.label(target))
                                    : "unknown target: " + describe_underived(nodes_, target));
            } else if (is_glob) {
                for (const graph::Edge match : links_in(nodes_.view(target).edges())) {
                    if (has_failed(match.node())) add_unless_an_action_has(match.node());
                }
            }
        }
    }

    void add_unless_an_action_has(NodeId failed) {
        const Failure& failure = pass_.failures.find(failed);
        if (!pass_.is_action(failure.origin)) add(failed, failure.message);
    }

    void add(NodeId node, std::string message) {
        summary_.problems.push_back({nodes_.label(node), std::string(nodes_.platform(node)),
                                     std::move(message), chain_of(pass_, node)});
    }

    const Pass& pass_;
    const Nodes& nodes_;
    Summary summary_;
};

}  // namespace

Summary summarize(const Pass& pass, std::span<const NodeId> targets) {
    return Summarizer(pass).summarize(targets);
}

Summary summarize_changes(const Pass& pass, std::size_t actions) {
    Summary summary;
    Summary::Counts& counts = summary.actions;
    for (const NodeId node : pass.reach.examined()) {
        if (pass.nodes.has(node, flag::action)) count(pass.activities[node], counts);
    }
    counts.up_to_date = actions - counts.ran - counts.cached;
    return summary;
}

std::vector<std::string> chain_of(const Pass& pass, NodeId node) {
    constexpr std::size_t max_length = 30;
    std::vector<std::string> chain;
    while ((node = pass.evaluator.requester(node)) != graph::no_node) {
        if (chain.size() == max_length) {
            chain.emplace_back("...");
            break;
        }
        const Kind kind = pass.nodes.kind(node);
        if (kind == Kind::name || kind == Kind::target_glob) chain.push_back(pass.nodes.label(node));
    }
    return chain;
}

std::string describe_underived(const Nodes& nodes, NodeId node) {
    if (!nodes.value(node)->present()) return describe_absence(nodes, node);
    return fmt::format("'{}' is a source that no rule builds; give it a `copy` rule", nodes.text(node));
}

}  // namespace kiln::build
