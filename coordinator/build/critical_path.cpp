#include "coordinator/build/critical_path.hpp"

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
    NodeId next = graph::no_node;
    const auto consider = [&](NodeId candidate, Time before) {
        if (candidate == graph::no_node) return;
        const Time end = times_[candidate].end;
        if (end < before && end > (next == graph::no_node ? Time() : times_[next].end)) next = candidate;
    };
    for (std::uint32_t index = 0; index < node_count; ++index) {
        if (times_[NodeId{index}].start.load() != Time()) consider(NodeId{index}, Time::max());
    }
    while (next != graph::no_node) {
        const NodeId node = std::exchange(next, graph::no_node);
        const Times& times = times_[node];
        for (const graph::Edge edge : dependencies_in(nodes.view(node).edges()))
            consider(edge.node(), times.end);
        consider(evaluator.requester(node), times.end);
        if (times.start.load() == Time()) continue;
        const Time ready = next == graph::no_node ? times.start.load() : times_[next].end;
        const Time start = std::max(ready, times.start.load());
        if (ready < start) trace::record({"critical path", "actions", {"wait for a slot", ready, start}});
        trace::record(
            {"critical path", "actions", {"critical", start, times.end}, std::string(nodes.text(node))});
    }
}

}  // namespace kiln::build
