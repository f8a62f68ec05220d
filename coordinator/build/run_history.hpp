// In which revision a run saw each node. That is the one in which it began, unless a service has carried it
// over into a later pass, which then answered its questions. Used from any thread.
#pragma once

#include "coordinator/graph/node.hpp"

#include <mutex>
#include <unordered_map>

namespace kiln::build {

class RunHistory {
public:
    explicit RunHistory(graph::Revision begun_in) : begun_in_(begun_in) {}

    graph::Revision begun_in() const { return begun_in_; }

    // A host asks again for what it knows only to fetch the bytes, and notices if they have changed.
    void note_answer(graph::NodeId node, graph::Revision revision) {
        if (revision == begun_in_) return;
        const std::scoped_lock lock(mutex_);
        answered_later_.emplace(node, revision);
    }

    graph::Revision seen_in(graph::NodeId node) const {
        const std::scoped_lock lock(mutex_);
        const auto later = answered_later_.find(node);
        return later != answered_later_.end() ? later->second : begun_in_;
    }

private:
    const graph::Revision begun_in_;
    mutable std::mutex mutex_;
    std::unordered_map<graph::NodeId, graph::Revision> answered_later_;
};

}  // namespace kiln::build
