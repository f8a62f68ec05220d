// The nodes that a pass in a residence has come to, so that nothing need look at all the others. Added to
// from any thread, and read when the evaluator is at rest.
#pragma once

#include "coordinator/graph/node.hpp"

#include <mutex>
#include <vector>

namespace kiln::build {

class Reach {
public:
    void add(graph::NodeId node, bool was_examined) {
        const std::scoped_lock lock(mutex_);
        done_.push_back(node);
        if (was_examined) examined_.push_back(node);
    }
    void add_forgotten(graph::NodeId action) { forgotten_.push_back(action); }

    const std::vector<graph::NodeId>& done() const { return done_; }
    // Those that succeeded, less those that were passed over.
    const std::vector<graph::NodeId>& examined() const { return examined_; }
    const std::vector<graph::NodeId>& forgotten() const { return forgotten_; }

private:
    std::mutex mutex_;
    std::vector<graph::NodeId> done_, examined_, forgotten_;
};

}  // namespace kiln::build
