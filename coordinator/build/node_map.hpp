// Something kept for a few nodes during a pass. Used from any thread.
#pragma once

#include "coordinator/graph/node.hpp"

#include <memory>
#include <mutex>
#include <unordered_map>

namespace kiln::build {

template <class T>
class NodeMap {
public:
    // Makes it if the node has none.
    template <class Make>
    std::shared_ptr<T> of(graph::NodeId node, const Make& make) {
        const std::scoped_lock lock(mutex_);
        std::shared_ptr<T>& value = values_[node];
        if (!value) value = std::make_shared<T>(make());
        return value;
    }

    std::shared_ptr<T> of(graph::NodeId node) {
        return of(node, [] { return T(); });
    }

    bool contains(graph::NodeId node) {
        const std::scoped_lock lock(mutex_);
        return values_.contains(node);
    }

    void drop(graph::NodeId node) {
        std::unique_lock lock(mutex_);
        [[maybe_unused]] const auto dropped = values_.extract(node);
        lock.unlock();
    }

private:
    std::mutex mutex_;
    std::unordered_map<graph::NodeId, std::shared_ptr<T>> values_;
};

}  // namespace kiln::build
