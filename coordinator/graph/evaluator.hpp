// Brings nodes up to date, in parallel, examining each once. It knows nothing of files or actions.
//
// A remembered node stands if none of its dependencies has changed since it was computed and its logic
// finds the outside world as it was. Otherwise it is computed again; an equal result stops the change
// there. Failures are not remembered. One Evaluator serves one revision.
#pragma once

#include "coordinator/graph/evaluation.hpp"
#include "coordinator/graph/node_array.hpp"
#include "coordinator/graph/task_pool.hpp"

#include <atomic>

namespace kiln::graph {

// What nodes mean. Called from many threads, but for one node from one at a time.
class Logic {
public:
    virtual ~Logic() = default;

    // Whether the node is known to stand with all that it leads to, so that none of them need be visited.
    virtual bool is_settled(NodeId /*node*/) const { return false; }
    // In place of `succeeded`, for one that is settled.
    virtual void passed_over(NodeId /*node*/) {}
    // Whether what the node saw outside the graph is the same as when it was computed.
    virtual bool still_holds(NodeId node) = 0;
    virtual void compute(Evaluation& evaluation) = 0;
    virtual void succeeded(NodeId node) = 0;
    // All `members` wait for each other and now fail. Each of `loop` waits for the next, and the last
    // for the first.
    virtual void found_cycle(std::span<const NodeId> members, std::span<const NodeId> loop) = 0;
};

enum class Phase : std::uint8_t { untouched, checking, computing, succeeded, failed };

class Evaluator {
public:
    Evaluator(Memory& memory, Logic& logic, TaskPool& pool) : memory_(memory), logic_(logic), pool_(pool) {}

    // These three may be called from any thread. `requester` may be no_node.
    void want(NodeId node, NodeId requester);
    // The edges must stay valid until `run` returns. Those that are settled stay untouched.
    void want(Edges nodes, NodeId requester);
    // Evaluates the node on this thread as far as it can go without waiting. Returns whether it is done.
    bool try_now(NodeId node, NodeId requester);
    // Calls back on the thread that finishes the node, or on this one.
    void when_done(NodeId node, NodeId requester, std::function<void()> callback);

    // Returns when all that was wanted is done. Must not be called from a task.
    void run();

    // Afterwards, for what a settled node leads to. Returns false if it was done already.
    bool take_as_succeeded(NodeId node, NodeId requester);

    Phase phase(NodeId node) const { return slots_[node].phase.load(std::memory_order_acquire); }
    bool is_done(NodeId node) const { return phase(node) >= Phase::succeeded; }
    // Who asked for the node first.
    NodeId requester(NodeId node) const { return slots_[node].requester; }

private:
    friend class Evaluation;
    friend class Suspension;

    struct Waiter {
        Waiter* next;
        NodeId node;
        std::function<void()> callback;  // If there is no node
    };

    struct Slot {
        std::atomic<Waiter*> waiters;
        // What the node waits for, plus one while a thread is advancing it.
        std::atomic<std::uint32_t> pending;
        std::uint32_t checked_edges;
        NodeId requester;
        std::atomic<Phase> phase;
    };

    bool claim(NodeId node, NodeId requester);
    void start(NodeId node, NodeId requester, unsigned depth);
    void spawn_advance(NodeId node);
    void advance(NodeId node, unsigned depth);
    bool recheck(NodeId node, unsigned depth);
    bool conclude(Evaluation& evaluation, const std::function<void(Evaluation&)>& step);
    void resume(NodeId node, std::vector<Edge> edges, const std::function<void(Evaluation&)>& step);
    bool park(NodeId node);

    bool await(NodeId node, Edges round, unsigned depth);
    void await_one(NodeId node, NodeId dependency, unsigned depth);
    bool enlist(NodeId node, Waiter* waiter);
    void unblock(NodeId node);
    void finish(NodeId node, Phase outcome);
    void notify_waiters(NodeId node);
    void spread(Edges edges, std::function<void(Edges)> visit);
    bool break_cycles();

    static Waiter closed_list;

    Memory& memory_;
    Logic& logic_;
    TaskPool& pool_;
    NodeArray<Slot> slots_;
    // A range of ids that holds every node that has been waited for: where to look for cycles.
    std::atomic<std::uint32_t> waited_begin_ = max_nodes;
    std::atomic<std::uint32_t> waited_end_ = 0;
};

}  // namespace kiln::graph
