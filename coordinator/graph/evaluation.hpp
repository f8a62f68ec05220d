// One attempt to compute a node: how its logic asks for other nodes and gives its result.
//
// An attempt that finds a dependency unfinished just returns. It is made again from the start once
// that is done, so a waiting node holds no thread, stack or memory.
#pragma once

#include "coordinator/graph/node.hpp"

#include <functional>
#include <optional>
#include <vector>

namespace kiln::graph {

class Evaluator;
class Evaluation;

// Thrown by Evaluation::get, and caught by the evaluator.
struct NotReady {};

// A node that waits for something outside the graph. Must be resumed exactly once.
class Suspension {
public:
    // Runs `step` on this thread as the rest of the suspended attempt.
    void resume(const std::function<void(Evaluation&)>& step) &&;
    // Starts a new attempt, as a task.
    void restart() &&;

private:
    friend class Evaluation;
    Suspension(Evaluator& evaluator, NodeId node, std::vector<Edge> edges)
        : evaluator_(&evaluator), node_(node), edges_(std::move(edges)) {}

    Evaluator* evaluator_;
    NodeId node_;
    std::vector<Edge> edges_;
};

class Evaluation {
public:
    NodeId node() const { return node_; }
    // True if another node, or a caller of when_done, is held up on this thread meanwhile.
    bool is_nested() const { return depth_ > 0; }

    // Adds a dependency to the current round. A round's members are evaluated in parallel; when they
    // are rechecked, a round is started only if all the earlier ones are unchanged.
    void need(NodeId dependency);
    // Ends the round. If this is false, return without a result.
    [[nodiscard]] bool ready();
    // A round of one, for nodes that are seldom unfinished. Throws NotReady.
    void get(NodeId dependency);

    Edges dependencies() const { return edges_; }
    // Forgets all but the first `count` dependencies.
    void rewind(std::size_t count);
    std::optional<NodeId> failed_dependency() const;

    // After all dependencies.
    void link(NodeId target) { edges_.emplace_back(target, Edge::Role::link); }

    // Each of these ends the attempt. A node with a failed dependency must fail.
    void succeed(const Value& value, bool changed);
    void fail() { outcome_ = Outcome::failed; }
    Suspension suspend();

private:
    friend class Evaluator;
    enum class Outcome { none, succeeded, failed, suspended };

    Evaluation(Evaluator& evaluator, NodeId node, unsigned depth, std::vector<Edge> edges = {})
        : evaluator_(evaluator),
          node_(node),
          depth_(depth),
          edges_(std::move(edges)),
          round_start_(edges_.size()) {}

    Evaluator& evaluator_;
    NodeId node_;
    unsigned depth_;
    std::vector<Edge> edges_;
    std::size_t round_start_;
    Outcome outcome_ = Outcome::none;
};

}  // namespace kiln::graph
