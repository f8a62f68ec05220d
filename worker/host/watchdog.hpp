// Enforces an action's `timeout` and `memory`, from a thread that lives only if it has either.
#pragma once

#include "common/ticker.hpp"
#include "worker/host/parent.hpp"

namespace kiln::worker {

class Watchdog {
public:
    using ListThreads = std::function<std::vector<int>()>;
    using OnBreach = std::function<void(const std::string& how)>;

    // `on_breach` is called until the action ends.
    Watchdog(const wire::JobT& job, Parent& parent, ListThreads list_threads, OnBreach on_breach);

    // Stops watching. Returns what the action did, if it broke a limit.
    std::optional<std::string> finish();

private:
    std::optional<std::string> breach_;
    std::optional<Ticker> ticker_;
};

}  // namespace kiln::worker
