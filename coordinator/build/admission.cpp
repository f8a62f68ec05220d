#include "coordinator/build/admission.hpp"

#include "coordinator/execute/executor.hpp"

#include <utility>

namespace kiln::build {

bool Throttle::has_room(graph::Evaluation& evaluation, std::chrono::microseconds remaining) {
    constexpr std::size_t limit = 32768;
    const std::scoped_lock lock(mutex_);
    if (inside_ < limit) return true;
    waiting_[execute::rank_of(remaining)].push_back(evaluation.suspend());
    return false;
}

void Throttle::enter() {
    const std::scoped_lock lock(mutex_);
    ++inside_;
}

void Throttle::leave() {
    const std::scoped_lock lock(mutex_);
    // One that is woken may turn out not to enter, so the last to leave wakes all.
    --inside_;
    while (!waiting_.empty()) {
        std::deque<graph::Suspension>& first = waiting_.begin()->second;
        std::move(first.front()).restart();
        first.pop_front();
        if (first.empty()) waiting_.erase(waiting_.begin());
        if (inside_ > 0) break;
    }
}

Twins::Turn Twins::take_turn(const Digest& static_key, std::size_t compared, graph::Evaluation& evaluation) {
    const std::scoped_lock lock(mutex_);
    Group& group = groups_[static_key];
    if (compared < group.succeeded.size()) return {Turn::compare, group.succeeded[compared]};
    if (!std::exchange(group.is_running, true)) return {Turn::lead};
    group.waiting.push_back(evaluation.suspend());
    return {Turn::suspended};
}

void Twins::end_lead(const Digest& static_key, std::optional<graph::NodeId> succeeded) {
    const std::scoped_lock lock(mutex_);
    Group& group = groups_[static_key];
    group.is_running = false;
    if (succeeded) group.succeeded.push_back(*succeeded);
    for (graph::Suspension& waiting : std::exchange(group.waiting, {})) std::move(waiting).restart();
}

}  // namespace kiln::build
