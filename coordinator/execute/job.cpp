#include "coordinator/execute/job.hpp"

#include <fmt/format.h>

namespace kiln::execute {
namespace {

constexpr std::size_t max_tries = 3;

}  // namespace

Rank Job::rank() const {
    return {!action->paused, action->limits.remote && action->limits.labels.empty(),
            rank_of(action->estimate.remaining), arrival};
}

Needs Job::needs() const {
    return {action->family,
            action->limits,
            action->job.tool != nullptr,
            action->paused ? &action->paused->executor() : nullptr,
            mishaps.size() + 1 >= max_tries,
            avoided};
}

bool Job::may_be_raced() const {
    const project::Limits& limits = action->limits;
    const wire::ToolT* tool = action->job.tool.get();
    const bool is_in_this_process = flights.front()->site->is_local() && tool == nullptr && !limits.isolate;
    // A pool or the network usually means a licence.
    return !has_raced && !outcome && mishaps.empty() && limits.remote && limits.pool.empty() &&
           !is_in_this_process && (tool == nullptr || !tool->network);
}

void Job::take(AttemptEnd end, const Site& site, bool was_running) {
    using Fate = AttemptEnd::Fate;
    end.outcome.worker = site.worker();
    if (outcome) {
        for (const wire::OutputT& late : end.outcome.result.outputs) std::remove(late.path.c_str());
    } else if (end.fate == Fate::done) {
        outcome = std::move(end.outcome);
    } else if (end.fate == Fate::suspect || (end.fate == Fate::lost && was_running)) {
        mishaps.push_back(fmt::format("worker {}: {}", site.worker(), end.cause));
        if (end.fate == Fate::suspect) {
            avoided.push_back(&site);
            doubted = std::move(end.outcome);
        }
    }
    if (!outcome && flights.empty() && mishaps.size() >= max_tries) {
        give_up(fmt::format("workers failed {} times while running it, so it may be the cause; {}",
                            mishaps.size(), fmt::join(mishaps, "; ")));
    }
}

void Job::give_up(std::string message) {
    if (!doubted) {
        outcome = Outcome{worker::ActionResult::failure(std::move(message))};
        return;
    }
    doubted->result.report.log.push_back(
        wire::log_line(wire::Level::error, fmt::format("it was tried on {}", fmt::join(mishaps, "; "))));
    outcome = std::move(doubted);
}

void Job::report() {
    if (outcome) on_outcome(std::move(*outcome));
}

}  // namespace kiln::execute
