// An action in the scheduler's hands: its place in the queue, its attempts, and what befell earlier ones.
#pragma once

#include "coordinator/execute/site.hpp"

namespace kiln::execute {

// What has begun goes first, then what only some machines can run, then the longest remaining path;
// otherwise, first come, first served.
using Rank = std::tuple<bool, bool, int, std::uint64_t>;

struct Job {
    Rank rank() const;
    Needs needs() const;
    // Whether a second attempt is harmless, and the first can be ended if it loses.
    bool may_be_raced() const;

    // Takes note of how an attempt ended.
    void take(AttemptEnd end, const Site& site, bool was_running);
    // For a job that no site is left to run.
    void give_up(std::string message);
    void report();

    std::shared_ptr<Action> action;
    Executor::OnOutcome on_outcome;
    std::vector<Content> large_inputs;
    std::uint64_t arrival = 0;
    std::vector<Flight*> flights;
    bool has_raced = false;
    std::optional<Outcome> outcome;  // Given out once no attempt is left

    std::vector<std::string> mishaps;
    std::vector<const Site*> avoided;
    std::optional<Outcome> doubted;  // The last failure that may have been a worker's
};

}  // namespace kiln::execute
