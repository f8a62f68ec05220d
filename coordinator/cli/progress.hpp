// Keeps count of a build's actions, and sums them up as one status line.
#pragma once

#include "coordinator/build/observer.hpp"

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>

namespace kiln::cli {

class Progress {
public:
    using Clock = std::chrono::steady_clock;

    void queued(build::ActionName action, std::chrono::microseconds last_duration);
    void started(build::ActionName action, std::string_view worker, Clock::time_point now);
    void stopped(build::ActionName action);
    void ended(const build::ActionEnd& end);

    bool is_idle() const { return waiting_.empty(); }
    // "[done/known]"
    std::string fraction() const;
    // Nothing until there is something to go by.
    std::optional<std::chrono::seconds> time_left(Clock::time_point now) const;
    // At most `width` columns.
    std::string status_line(std::size_t width, Clock::time_point now) const;

private:
    // A name's text has one address for the whole build.
    using Key = const char*;

    struct Running {
        std::string_view name;
        std::string worker;
        Clock::time_point since;
    };

    std::unordered_map<Key, std::chrono::microseconds> waiting_;  // Queued or running, with last durations
    std::unordered_map<Key, Running> running_;
    std::size_t done_ = 0;
    std::size_t failed_ = 0;

    // For the estimate: the work that is left, at the rate that work has been getting done.
    std::optional<Clock::time_point> first_start_;
    std::chrono::microseconds work_done_{};
    std::size_t timed_ = 0;
    std::chrono::microseconds known_work_left_{};
    std::size_t unknown_left_ = 0;
};

// As "850 ms", "4.2 s" or "3m05s".
std::string format_duration(std::chrono::microseconds duration);

}  // namespace kiln::cli
