#include "coordinator/graph/evaluator.hpp"

#include "common/scope_exit.hpp"
#include "coordinator/graph/cycles.hpp"

#include <algorithm>

namespace kiln::graph {
namespace {

// Most nodes take a microsecond, so they are evaluated on their requester's stack, to this depth.
constexpr unsigned max_nesting = 24;
// A round with more untouched members than this is spread over the threads.
constexpr std::size_t max_nested_round = 16;

}  // namespace

Evaluator::Waiter Evaluator::closed_list{};

void Evaluator::want(NodeId node, NodeId requester) {
    if (claim(node, requester)) spawn_advance(node);
}

void Evaluator::want(Edges nodes, NodeId requester) {
    const auto is_due = [this](Edge edge) {
        return !logic_.is_settled(edge.node()) && phase(edge.node()) == Phase::untouched;
    };
    const Edges rest(std::ranges::find_if(nodes, is_due), nodes.end());
    if (rest.empty()) return;
    spread(rest, [this, requester, is_due](Edges part) {
        for (const Edge edge : part) {
            if (is_due(edge)) start(edge.node(), requester, 0);
        }
    });
}

bool Evaluator::take_as_succeeded(NodeId node, NodeId requester) {
    Slot& slot = slots_[node];
    if (slot.phase != Phase::untouched) return false;
    slot.requester = requester;
    slot.phase.store(Phase::succeeded, std::memory_order_relaxed);
    return true;
}

bool Evaluator::try_now(NodeId node, NodeId requester) {
    start(node, requester, 1);
    return is_done(node);
}

void Evaluator::when_done(NodeId node, NodeId requester, std::function<void()> callback) {
    if (try_now(node, requester)) return callback();
    auto* waiter = new Waiter{nullptr, no_node, std::move(callback)};
    if (!enlist(node, waiter)) std::unique_ptr<Waiter>(waiter)->callback();
}

void Evaluator::run() {
    try {
        do {
            pool_.wait();
        } while (break_cycles());
    } catch (...) {
        for (std::uint32_t index = waited_begin_; index < waited_end_; ++index) {
            for (Waiter* waiter = slots_[NodeId{index}].waiters.exchange(&closed_list);
                 waiter != nullptr && waiter != &closed_list;)
                delete std::exchange(waiter, waiter->next);
        }
        throw;
    }
}

bool Evaluator::claim(NodeId node, NodeId requester) {
    Slot& slot = slots_[node];
    Phase expected = slot.phase.load(std::memory_order_relaxed);
    if (expected != Phase::untouched || !slot.phase.compare_exchange_strong(expected, Phase::checking))
        return false;
    slot.requester = requester;
    slot.pending.store(1, std::memory_order_relaxed);
    if (!logic_.is_settled(node)) return true;
    slot.phase.store(Phase::succeeded, std::memory_order_release);
    logic_.passed_over(node);
    notify_waiters(node);
    return false;
}

void Evaluator::start(NodeId node, NodeId requester, unsigned depth) {
    if (!claim(node, requester)) return;
    if (depth < max_nesting) {
        advance(node, depth);
    } else {
        spawn_advance(node);
    }
}

void Evaluator::spawn_advance(NodeId node) {
    pool_.spawn([this, node] { advance(node, 0); });
}

// The caller owns the node: its pending count is the caller's one.
void Evaluator::advance(NodeId node, unsigned depth) {
    while (phase(node) == Phase::checking) {
        if (!recheck(node, depth)) return;
    }
    for (bool again = true; again;) {
        Evaluation evaluation(*this, node, depth);
        again = conclude(evaluation, [this](Evaluation& attempt) { logic_.compute(attempt); });
    }
}

// Returns whether this thread is to go on with the node.
bool Evaluator::recheck(NodeId node, unsigned depth) {
    Slot& slot = slots_[node];
    const History history = memory_.history(node);
    bool stands = history.computed_at != Revision::never;
    while (stands) {
        const Edges round = first_round(history.edges.subspan(slot.checked_edges));
        if (round.empty()) break;
        if (!await(node, round, depth)) return park(node);
        stands = std::ranges::all_of(round, [&](Edge edge) {
            return phase(edge.node()) == Phase::succeeded &&
                   memory_.changed_at(edge.node()) <= history.computed_at;
        });
        slot.checked_edges += static_cast<std::uint32_t>(round.size());
    }
    if (stands && logic_.still_holds(node)) {
        finish(node, Phase::succeeded);
        return false;
    }
    slot.phase.store(Phase::computing, std::memory_order_relaxed);
    return true;
}

// Returns whether this thread is to make another attempt.
bool Evaluator::conclude(Evaluation& evaluation, const std::function<void(Evaluation&)>& step) {
    try {
        step(evaluation);
    } catch (const NotReady&) {
        return park(evaluation.node_);
    }
    switch (evaluation.outcome_) {
        case Evaluation::Outcome::none: return park(evaluation.node_);
        case Evaluation::Outcome::succeeded: finish(evaluation.node_, Phase::succeeded); break;
        case Evaluation::Outcome::failed: finish(evaluation.node_, Phase::failed); break;
        case Evaluation::Outcome::suspended: break;  // Another thread may own the node already.
    }
    return false;
}

void Evaluator::resume(NodeId node, std::vector<Edge> edges, const std::function<void(Evaluation&)>& step) {
    const ScopeExit release([this] { pool_.release(); });
    Evaluation evaluation(*this, node, 0, std::move(edges));
    try {
        if (conclude(evaluation, step)) spawn_advance(node);
    } catch (...) {
        // Not this thread's to handle: `run` throws it.
        pool_.spawn([exception = std::current_exception()] { std::rethrow_exception(exception); });
    }
}

// Gives the node up until its dependencies are done. Returns true, and keeps it, if they already are.
bool Evaluator::park(NodeId node) {
    std::atomic<std::uint32_t>& pending = slots_[node].pending;
    if (pending.fetch_sub(1) != 1) return false;
    pending.store(1, std::memory_order_relaxed);
    return true;
}

// Returns true only if the round is done and nothing of it still refers to the node.
bool Evaluator::await(NodeId node, Edges round, unsigned depth) {
    std::atomic<std::uint32_t>& pending = slots_[node].pending;
    const auto is_untouched = [&](Edge edge) {
        return phase(edge.node()) == Phase::untouched && !logic_.is_settled(edge.node());
    };
    if (round.size() <= max_nested_round ||
        std::ranges::count_if(round, is_untouched) <= std::ptrdiff_t{max_nested_round}) {
        for (const Edge edge : round) await_one(node, edge.node(), depth + 1);
        return pending.load(std::memory_order_acquire) == 1;
    }
    // The round may belong to an attempt that is about to end. The copy keeps the node blocked until
    // the last task has let go of it.
    ++pending;
    const std::shared_ptr<std::vector<Edge>> copy(new std::vector(round.begin(), round.end()),
                                                  [this, node](const std::vector<Edge>* edges) {
                                                      delete edges;
                                                      unblock(node);
                                                  });
    spread(*copy, [this, node, copy](Edges part) {
        for (const Edge edge : part) await_one(node, edge.node(), 0);
    });
    return false;
}

void Evaluator::await_one(NodeId node, NodeId dependency, unsigned depth) {
    if (is_done(dependency)) return;
    start(dependency, node, depth);
    if (is_done(dependency)) return;
    ++slots_[node].pending;
    auto* waiter = new Waiter{nullptr, node, {}};
    if (enlist(dependency, waiter)) return;
    delete waiter;
    --slots_[node].pending;
}

// Returns false if the node has finished meanwhile.
bool Evaluator::enlist(NodeId node, Waiter* waiter) {
    const std::uint32_t index = index_of(node);
    for (auto begin = waited_begin_.load();
         index < begin && !waited_begin_.compare_exchange_weak(begin, index);) {
    }
    for (auto end = waited_end_.load(); index >= end && !waited_end_.compare_exchange_weak(end, index + 1);) {
    }
    std::atomic<Waiter*>& head = slots_[node].waiters;
    waiter->next = head.load();
    while (waiter->next != &closed_list) {
        if (head.compare_exchange_weak(waiter->next, waiter)) return true;
    }
    return false;
}

void Evaluator::unblock(NodeId node) {
    std::atomic<std::uint32_t>& pending = slots_[node].pending;
    // A member of a cycle fails while it still waits.
    if (pending.fetch_sub(1) != 1 || is_done(node)) return;
    pending.store(1, std::memory_order_relaxed);
    spawn_advance(node);
}

void Evaluator::finish(NodeId node, Phase outcome) {
    slots_[node].phase.store(outcome, std::memory_order_release);
    if (outcome == Phase::succeeded) logic_.succeeded(node);
    notify_waiters(node);
}

void Evaluator::notify_waiters(NodeId node) {
    for (Waiter* next = slots_[node].waiters.exchange(&closed_list); next != nullptr;) {
        const std::unique_ptr<Waiter> waiter(next);
        next = waiter->next;
        if (waiter->node == no_node) {
            waiter->callback();
        } else {
            unblock(waiter->node);
        }
    }
}

// Each thread takes the next stretch when it is free. Stretches shrink towards the end, so that the
// threads finish together, and neighbours stay together, which suits the kernel's caches.
void Evaluator::spread(Edges edges, std::function<void(Edges)> visit) {
    struct Work {
        Edges edges;
        std::function<void(Edges)> visit;
        std::atomic<std::size_t> next = 0;
    };
    const auto work = std::make_shared<Work>(edges, std::move(visit));
    const std::size_t threads = pool_.thread_count();
    for (std::size_t i = 0; i < std::min(threads, edges.size()); ++i) {
        pool_.spawn([work, threads] {
            for (std::size_t begin = work->next; begin < work->edges.size(); begin = work->next) {
                const std::size_t size =
                    std::clamp<std::size_t>((work->edges.size() - begin) / (4 * threads), 1, 1024);
                if (work->next.compare_exchange_weak(begin, begin + size))
                    work->visit(work->edges.subspan(begin, size));
            }
        });
    }
}

// Nothing is running, so whatever is unfinished is in a cycle or waits for one.
bool Evaluator::break_cycles() {
    std::vector<Wait> waits;
    for (std::uint32_t index = waited_begin_; index < waited_end_; ++index) {
        const NodeId node{index};
        if (is_done(node)) continue;
        for (const Waiter* waiter = slots_[node].waiters; waiter != nullptr; waiter = waiter->next) {
            if (waiter->node != no_node) waits.push_back({waiter->node, node});
        }
    }
    const std::vector<Cycle> cycles = find_cycles(waits);
    for (const Cycle& cycle : cycles) {
        logic_.found_cycle(cycle.members, cycle.loop);
        for (const NodeId member : cycle.members) slots_[member].phase = Phase::failed;
    }
    for (const Cycle& cycle : cycles) {
        for (const NodeId member : cycle.members) notify_waiters(member);
    }
    return !cycles.empty();
}

}  // namespace kiln::graph
