#include "coordinator/build/critical_path.hpp"

#include <set>

namespace kiln::build {

using Time = trace::Clock::time_point;

void CriticalPath::note_start(NodeId action) {
    Time never;
    times_[action].start.compare_exchange_strong(never, trace::Clock::now());
}

void CriticalPath::note_end(NodeId node) {
    times_[node].end = trace::Clock::now();
}

// From the last action to end, back through whatever each was the last to wait for.
void CriticalPath::record(const Nodes& nodes, const graph::Evaluator& evaluator,
                          std::uint32_t node_count) const {
    const auto has_run = [this](NodeId node) { return times_[node].start.load() != Time(); };
    std::set<std::pair<Time, NodeId>> candidates;
    const auto add_causes_of = [&](NodeId node) {
        const auto add = [&](NodeId cause) {
            if (cause != graph::no_node && times_[cause].end != Time() &&
                times_[cause].end < times_[node].end)
                candidates.emplace(times_[cause].end, cause);
        };
        for (const graph::Edge edge : dependencies_in(nodes.view(node).edges())) add(edge.node());
        add(evaluator.requester(node));
    };
    // Looks through the nodes that ran nothing.
    const auto take_latest_action = [&]() -> std::optional<NodeId> {
        while (!candidates.empty()) {
            const NodeId latest = candidates.extract(std::prev(candidates.end())).value().second;
            if (!has_run(latest)) {
                add_causes_of(latest);
                continue;
            }
            candidates.clear();
            return latest;
        }
        return std::nullopt;
    };

    for (std::uint32_t index = 0; index < node_count; ++index) {
        const NodeId node{index};
        if (has_run(node) && times_[node].end != Time()) candidates.emplace(times_[node].end, node);
    }
    for (std::optional<NodeId> next = take_latest_action(); next;) {
        const NodeId action = *next;
        add_causes_of(action);
        next = take_latest_action();
        const Time first_start = times_[action].start;
        const Time ready = next ? times_[*next].end : first_start;
        if (ready < first_start)
            trace::record({"critical path", "actions", {"wait for a slot", ready, first_start}});
        trace::record({"critical path",
                       "actions",
                       {"critical", std::max(ready, first_start), times_[action].end},
                       std::string(nodes.text(action))});
    }
}

}  // namespace kiln::build
