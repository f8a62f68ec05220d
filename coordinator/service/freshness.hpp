// Knows which nodes are still as a pass left them, from the watcher's events.
//
// Each current node that looks outside the graph is either heard or polled. It is heard if its folder was
// watched before it was last checked; so a node in a folder that is newly watched is checked once more. All
// that the watcher cannot vouch for is polled, which is to say checked by its stamp at each request.
#pragma once

#include "coordinator/build/pass.hpp"
#include "coordinator/service/coverage.hpp"
#include "coordinator/service/standings.hpp"

#include <unordered_set>

namespace kiln::service {

class Freshness {
public:
    Freshness(build::Workspace& workspace, Watcher& watcher, graph::NodeArray<Standing>& standings);

    // Takes in every change made before the call.
    void catch_up();
    // Takes in what a pass has examined, and what changed meanwhile.
    void learn(std::span<const NodeId> examined, std::span<const NodeId> forgotten);

    // Something changed that all nodes depend on, or changes were missed: this object is of no more use.
    bool is_lost() const { return is_lost_; }
    // Grows whenever a source or a tool's file may have changed.
    std::uint64_t edits() const { return edits_; }
    // Whether a source can change without an event.
    bool polls_sources() const;

private:
    struct Check {
        NodeId node;
        bool is_heard = true;
        bool is_new = false;
        bool is_hard_link = false;
        bool has_changed = false;
    };

    void drop_moved_folders(const Watcher::Changes& changes);
    void drop(const Place& place);
    void apply(const Watcher::Changes& changes);
    void apply_to_source(const Change& change);
    void apply_to_output(const Change& change);
    void doubt_hard_links();
    void suspect(NodeId node);
    void doubt(NodeId node);

    Check cover(NodeId node);
    void settle(Check& check, const Place& place, bool is_resident);
    // These two are for any thread.
    void examine(Check& check) const;
    bool is_unchanged(NodeId node) const;
    void for_each(std::size_t count, const std::function<void(std::size_t)>& body) const;

    build::Workspace& workspace_;
    const build::Nodes& nodes_ = workspace_.nodes;
    Watcher& watcher_;
    Standings standings_;
    Coverage coverage_;
    graph::NodeArray<bool> is_resident_;
    std::map<Place, NodeId> several_outputs_;  // By each declared output; a folder has no slash here
    std::unordered_set<NodeId> polled_;
    std::uint64_t edits_ = 0;
    bool is_lost_ = false;
    bool has_new_hard_link_ = false;
};

}  // namespace kiln::service
