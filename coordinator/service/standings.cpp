#include "coordinator/service/standings.hpp"

#include <algorithm>

namespace kiln::service {
namespace {

using build::Kind;
using Role = graph::Edge::Role;

// The most that a node can stand, given one that it uses.
Standing limit_set_by(Standing used, Role role) {
    return role == Role::link ? std::max(used, Standing::current) : used;
}

}  // namespace

// Runtime dependencies may form cycles, so all are raised first, and then lowered as far as they must be.
void Standings::raise(std::span<const NodeId> nodes) {
    for (const NodeId node : nodes) {
        standings_[node] = Standing::whole;
        const graph::Edges edges = followed_edges(node);
        if (std::exchange(entries_[node].listed_edges, edges.data()) == edges.data()) continue;
        for (const graph::Edge edge : edges) {
            // If that changes, the service starts afresh.
            if (nodes_.kind(edge.node()) == Kind::config) continue;
            std::uint32_t& first = entries_[edge.node()].first_use;
            uses_.push_back(
                {{node, edge.role()}, std::exchange(first, static_cast<std::uint32_t>(uses_.size()))});
        }
    }
    for (const NodeId node : nodes) {
        Standing most = nodes_.has(node, build::flag::provisional) ? Standing::unknown : Standing::whole;
        for (const graph::Edge edge : followed_edges(node))
            most = std::min(most, limit_set_by(standings_[edge.node()], edge.role()));
        lower(node, most);
    }
    spread();
}

bool Standings::doubt(NodeId node) {
    const bool was_current = is_current(node);
    lower(node, Standing::unknown);
    spread();
    return was_current;
}

void Standings::doubt_listing(NodeId folder) {
    if (std::exchange(standings_[folder], Standing::unknown) != Standing::unknown) lower_users(folder, true);
    spread();
}

void Standings::doubt_all_in(NodeId folder) {
    standings_[folder] = Standing::unknown;
    lower_users(folder, false);
    spread();
}

graph::Edges Standings::followed_edges(NodeId node) const {
    const graph::Edges edges = nodes_.view(node).edges();
    return nodes_.kind(node) == Kind::glob ? dependencies_in(edges) : edges;
}

void Standings::lower(NodeId node, Standing to) {
    if (standings_[node] <= to) return;
    standings_[node] = to;
    lowered_.push_back(node);
}

void Standings::lower_users(NodeId node, bool spares_entries) {
    const Standing used = standings_[node];
    for (std::uint32_t at = entries_[node].first_use; at != 0; at = uses_[at].next) {
        const NodeId user = uses_[at].user.node();
        const bool is_spared =
            spares_entries && (nodes_.kind(user) == Kind::folder || nodes_.has(user, build::flag::stamped));
        if (!is_spared) lower(user, limit_set_by(used, uses_[at].user.role()));
    }
}

void Standings::spread() {
    while (!lowered_.empty()) {
        const NodeId node = lowered_.back();
        lowered_.pop_back();
        lower_users(node, false);
    }
}

}  // namespace kiln::service
