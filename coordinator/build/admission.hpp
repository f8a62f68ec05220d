// Holds actions back before they reach the executor, without holding a thread.
#pragma once

#include "common/digest.hpp"
#include "coordinator/graph/evaluation.hpp"

#include <chrono>
#include <deque>
#include <map>
#include <mutex>
#include <unordered_map>

namespace kiln::build {

// Bounds the actions that the executor holds, each of which costs a kilobyte; one that waits here costs
// a few words. Millions can be ready at once.
class Throttle {
public:
    // Returns false if it has suspended the evaluation, to be started again when there is room: the
    // longest remaining path first.
    bool has_room(graph::Evaluation& evaluation, std::chrono::microseconds remaining);
    void enter();
    void leave();

private:
    std::mutex mutex_;
    std::size_t inside_ = 0;
    std::map<int, std::deque<graph::Suspension>> waiting_;  // By execute::rank_of
};

// Lets actions whose static keys are equal, on different platforms, run one at a time, so that the later
// ones can reuse a result. They wait only for a run, never for a dependency, so this makes no cycles.
class Twins {
public:
    struct Turn {
        enum { lead, suspended, compare } step;
        graph::NodeId twin = graph::no_node;  // To compare with
    };

    // `compared` is how many twins the caller has found to differ.
    Turn take_turn(const Digest& static_key, std::size_t compared, graph::Evaluation& evaluation);
    // Ends a lead. `succeeded` is the leader if it now has a result.
    void end_lead(const Digest& static_key, std::optional<graph::NodeId> succeeded);

private:
    struct Group {
        bool is_running = false;
        std::vector<graph::NodeId> succeeded;
        std::vector<graph::Suspension> waiting;
    };

    std::mutex mutex_;
    std::unordered_map<Digest, Group> groups_;
};

}  // namespace kiln::build
