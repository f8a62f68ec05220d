#include "coordinator/graph/node.hpp"

#include <algorithm>

namespace kiln::graph {

Edges dependencies_in(Edges edges) {
    return {edges.begin(),
            std::ranges::partition_point(edges, [](Edge edge) { return edge.role() != Edge::Role::link; })};
}

Edges links_in(Edges edges) {
    return edges.subspan(dependencies_in(edges).size());
}

Edges first_round(Edges edges) {
    if (edges.empty() || edges.front().role() == Edge::Role::link) return {};
    std::size_t size = 1;
    while (size < edges.size() && edges[size].role() == Edge::Role::continues_round) ++size;
    return edges.first(size);
}

}  // namespace kiln::graph
