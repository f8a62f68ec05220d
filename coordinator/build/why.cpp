#include "coordinator/build/why.hpp"

#include "coordinator/build/action_node.hpp"
#include "coordinator/build/history.hpp"
#include "coordinator/build/name_nodes.hpp"
#include "coordinator/build/planned_action.hpp"
#include "coordinator/build/summary.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>

namespace kiln::build {
namespace {

using graph::Phase;

class Explainer {
public:
    explicit Explainer(Pass& pass) : pass_(pass), nodes_(pass.nodes) {}

    Explanation explain(const project::Platform& platform, const std::string& name) {
        const NodeId node = nodes_.get(Kind::name, platform, name);
        const NodeId source = nodes_.get(Kind::source, name);
        const NodeId used = pass_.evaluator.is_done(node) ? node : source;
        const bool is_reached = pass_.evaluator.is_done(used);
        pass_.evaluator.want(node, graph::no_node);
        pass_.run();

        Explanation result{fmt::format("{} ({})\n", name, platform.name)};
        const auto line = [&](std::string_view heading, const std::string& text) {
            result.text += fmt::format("  {:<13}{}\n", heading, text);
        };
        if (!has_failed(node) && !nodes_.has(node, flag::derived)) {
            result.is_known = nodes_.value(node)->present();
            line("is:", result.is_known ? "a source; no rule builds it"
                                        : "absent: " + describe_absence(nodes_, node));
        } else {
            const NodeId action = pass_.is_action(node) ? node : nodes_.action_of(node);
            if (action != node)
                line("is:", fmt::format("an output of the action for '{}'", nodes_.text(action)));
            const stored::Action* success = nodes_.action(action);
            const stored::Action* failure = find_failure(pass_.workspace, platform, name);
            line("last ran:", success != nullptr ? describe_run(*success) : "never with success");
            if (success != nullptr && success->cache_miss() != nullptr)
                line("cache then:", "missed: " + success->cache_miss()->str());
            if (failure != nullptr) line("then failed:", describe_run(*failure));
            line("now:", describe_now(action));
            if (pass_.forecast && !pass_.forecast->cache.empty()) line("cache now:", pass_.forecast->cache);
            if (const stored::Action* last = failure != nullptr ? failure : success) {
                for (const wire::LogLineT& entry : log_of(*last))
                    line("last log:", format_log_line(entry, true));
            }
        }
        line("pulled in:", is_reached ? describe_chain(used) : describe_past_users(node, source));
        return result;
    }

private:
    bool has_failed(NodeId node) const { return pass_.evaluator.phase(node) == Phase::failed; }

    static std::string describe_run(const stored::Action& run) {
        const std::string place =
            run.reused_from() != nullptr ? fmt::format("reused from {}", view_of(run.reused_from()))
            : run.worker() != nullptr    ? fmt::format("on worker {}", view_of(run.worker()))
                                         : "locally";
        return fmt::format("{:%F %T}, {}, in {:.1f} ms, because {}", fmt::localtime(run.finished_at()), place,
                           static_cast<double>(run.microseconds()) / 1000,
                           run.reason() != nullptr ? view_of(run.reason()) : first_build_reason);
    }

    std::string describe_now(NodeId node) const {
        if (!has_failed(node)) return "up to date";
        const Failure& failure = pass_.failures.find(node);
        const bool would_run = pass_.activities[failure.origin] == Activity::queued;
        if (failure.origin == node)
            return (would_run ? "would run, because " : "would fail: ") + failure.message;
        if (!would_run) return "cannot be built: " + failure.message;
        return fmt::format("{}: '{}' would run first, because {}",
                           nodes_.action(node) != nullptr ? "may run" : "would run",
                           nodes_.text(failure.origin), failure.message);
    }

    std::string describe_chain(NodeId node) const {
        const std::vector<std::string> chain = chain_of(pass_, node);
        if (chain.empty()) return "it is in project.targets";
        return fmt::format("by {}, which is in project.targets", fmt::join(chain, " <- "));
    }

    // For a name that only an earlier build's command line led to.
    std::string describe_past_users(NodeId node, NodeId source) const {
        std::vector<std::string> chain;
        std::set<NodeId> seen = {node, source};
        for (std::uint32_t number = 0; number < pass_.workspace.store.size() && chain.size() < 30;) {
            const NodeId user{number++};
            const auto leads_there = [&](graph::Edge edge) {
                return edge.node() == node || edge.node() == source;
            };
            if (!std::ranges::any_of(nodes_.view(user).edges(), leads_there) || !seen.insert(user).second)
                continue;
            if (nodes_.kind(user) == Kind::name || nodes_.kind(user) == Kind::target_glob)
                chain.push_back(nodes_.label(user));
            node = source = user;
            number = 0;
        }
        if (chain.empty()) return "only when named; project.targets does not reach it";
        return fmt::format("by {} in an earlier build; project.targets does not reach it",
                           fmt::join(chain, " <- "));
    }

    Pass& pass_;
    const Nodes& nodes_;
};

}  // namespace

std::vector<Explanation> explain(Workspace& workspace, cache::Cache& cache,
                                 const std::vector<const project::Platform*>& platforms,
                                 const std::string& name, Residence* residence) {
    Activities activities;
    Pass pass(workspace, {.platforms = platforms, .cache = &cache, .subject = name, .residence = residence},
              activities);
    std::vector<Explanation> explanations;
    for (const project::Platform* platform : platforms) {
        pass.forecast.reset();
        for (const std::string& target : workspace.project.targets) pass.want_target(*platform, target);
        pass.run();
        pass.take_in_settled();
        explanations.push_back(Explainer(pass).explain(*platform, name));
    }
    return explanations;
}

}  // namespace kiln::build
