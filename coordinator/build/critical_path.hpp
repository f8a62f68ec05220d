// For a trace: the chain of actions that decided how long a pass took.
#pragma once

#include "coordinator/build/nodes.hpp"
#include "coordinator/graph/evaluator.hpp"
#include "coordinator/trace/trace.hpp"

namespace kiln::build {

class CriticalPath {
public:
    void note_start(NodeId action);
    void note_end(NodeId node);
    // When the evaluator has finished.
    void record(const Nodes& nodes, const graph::Evaluator& evaluator, std::uint32_t node_count) const;

private:
    struct Times {
        std::atomic<trace::Clock::time_point> start;
        trace::Clock::time_point end;
    };

    graph::NodeArray<Times> times_;
};

}  // namespace kiln::build
