// Keeps the nodes' standings true: none stands higher than what it depends on, and none is whole unless all
// that it reaches at run time is.
#pragma once

#include "coordinator/build/nodes.hpp"
#include "coordinator/build/residence.hpp"

namespace kiln::service {

using build::Standing;
using graph::NodeId;

class Standings {
public:
    Standings(const build::Nodes& nodes, graph::NodeArray<Standing>& standings)
        : nodes_(nodes), standings_(standings) {}

    bool is_current(NodeId node) const { return standings_[node] != Standing::unknown; }

    // For the nodes that a pass has examined and found or made up to date.
    void raise(std::span<const NodeId> nodes);
    // It, and all that uses it, must be examined again. Returns whether it was current.
    bool doubt(NodeId node);
    // The same for a folder whose entries have changed. Its files, and its folders whether present or absent,
    // keep their standings, since each would have had an event of its own.
    void doubt_listing(NodeId folder);
    // For a folder that may be another one now.
    void doubt_all_in(NodeId folder);

private:
    // A list a node, threaded through one array. Nothing is taken out: a stale entry only casts needless
    // doubt.
    struct Use {
        graph::Edge user;  // With the role that the used node has for it
        std::uint32_t next = 0;
    };
    struct Entry {
        const graph::Edge* listed_edges = nullptr;  // The store moves them whenever they change
        std::uint32_t first_use = 0;
    };

    graph::Edges followed_edges(NodeId node) const;
    void lower(NodeId node, Standing to);
    void lower_users(NodeId node, bool spares_entries);
    void spread();

    const build::Nodes& nodes_;
    graph::NodeArray<Standing>& standings_;
    graph::NodeArray<Entry> entries_;
    std::vector<Use> uses_{{{graph::no_node, graph::Edge::Role::link}}};  // 0 ends a list
    std::vector<NodeId> lowered_;
};

}  // namespace kiln::service
