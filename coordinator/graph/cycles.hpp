// Finds the nodes that wait for each other.
#pragma once

#include "coordinator/graph/node.hpp"

#include <vector>

namespace kiln::graph {

struct Wait {
    NodeId waiter;
    NodeId awaited;
};

struct Cycle {
    std::vector<NodeId> members;  // A strongly connected component
    std::vector<NodeId> loop;     // One way round, in the direction of waiting
};

// Takes time in proportion to the waits, and does not recurse.
std::vector<Cycle> find_cycles(std::span<const Wait> waits);

}  // namespace kiln::graph
