// Why nodes failed in one pass. Used from any thread.
#pragma once

#include "coordinator/graph/node.hpp"

#include <mutex>
#include <string>
#include <unordered_map>

namespace kiln::build {

struct Failure {
    std::string message;
    // Where it began. An action whose failure began at another action is skipped, not failed.
    graph::NodeId origin = graph::no_node;
};

class Failures {
public:
    void add(graph::NodeId node, Failure failure) {
        const std::scoped_lock lock(mutex_);
        by_node_.insert_or_assign(node, std::move(failure));
    }

    bool is_empty() const {
        const std::scoped_lock lock(mutex_);
        return by_node_.empty();
    }

    // Of a node that has failed.
    const Failure& find(graph::NodeId node) const {
        const std::scoped_lock lock(mutex_);
        return by_node_.at(node);
    }

private:
    mutable std::mutex mutex_;
    std::unordered_map<graph::NodeId, Failure> by_node_;
};

}  // namespace kiln::build
