#include "coordinator/graph/cycles.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

namespace kiln::graph {
namespace {

struct Vertex {
    NodeId node{};
    std::vector<Vertex*> awaited;
    std::vector<Vertex*> waiters;
    std::size_t explored = 0;
    bool seen = false;
    const Vertex* component = nullptr;
    bool on_path = false;
};

// The first half of Kosaraju's algorithm: the order in which a depth-first search leaves the vertices.
std::vector<Vertex*> leaving_order(std::map<NodeId, Vertex>& vertices) {
    std::vector<Vertex*> order;
    std::vector<Vertex*> stack;
    const auto enter = [&](Vertex* vertex) {
        if (!std::exchange(vertex->seen, true)) stack.push_back(vertex);
    };
    for (auto& [node, root] : vertices) {
        for (enter(&root); !stack.empty();) {
            Vertex* top = stack.back();
            if (top->explored < top->awaited.size()) {
                enter(top->awaited[top->explored++]);
            } else {
                order.push_back(top);
                stack.pop_back();
            }
        }
    }
    return order;
}

// Empty for a lone vertex that does not wait for itself.
std::vector<NodeId> loop_from(Vertex* vertex) {
    std::vector<NodeId> path;
    while (!std::exchange(vertex->on_path, true)) {
        path.push_back(vertex->node);
        const auto next = std::ranges::find(vertex->awaited, vertex->component, &Vertex::component);
        if (next == vertex->awaited.end()) return {};
        vertex = *next;
    }
    return {std::ranges::find(path, vertex->node), path.end()};
}

}  // namespace

std::vector<Cycle> find_cycles(std::span<const Wait> waits) {
    std::map<NodeId, Vertex> vertices;
    for (const Wait& wait : waits) {
        Vertex& waiter = vertices[wait.waiter];
        Vertex& awaited = vertices[wait.awaited];
        waiter.node = wait.waiter;
        awaited.node = wait.awaited;
        waiter.awaited.push_back(&awaited);
        awaited.waiters.push_back(&waiter);
    }

    std::vector<Cycle> cycles;
    const std::vector<Vertex*> order = leaving_order(vertices);
    for (Vertex* root : std::views::reverse(order)) {
        if (root->component != nullptr) continue;
        root->component = root;
        Cycle cycle;
        for (std::vector stack{root}; !stack.empty();) {
            const Vertex* member = stack.back();
            stack.pop_back();
            cycle.members.push_back(member->node);
            for (Vertex* waiter : member->waiters) {
                if (waiter->component != nullptr) continue;
                waiter->component = root;
                stack.push_back(waiter);
            }
        }
        cycle.loop = loop_from(root);
        if (!cycle.loop.empty()) cycles.push_back(std::move(cycle));
    }
    return cycles;
}

}  // namespace kiln::graph
