// Learns during a build how long actions take, and what it costs to ship them.
#pragma once

#include "coordinator/execute/executor.hpp"

#include <unordered_map>

namespace kiln::execute {

class Forecaster {
public:
    void learn_run(const Action& action, Duration time);
    // `moved_before` is what bytes_moved gave when the attempt was sent.
    void learn_shipping(const AttemptEnd& end, std::uint64_t moved_before);
    std::uint64_t bytes_moved() const { return bytes_moved_; }

    // From its last run, or else from its family's in this build.
    std::optional<Duration> expected(const Action& action) const;
    // After this, another attempt is likely to end first.
    Duration overdue_after(const Action& action) const;
    // `turns` is how many like it each local slot has to run.
    bool is_quicker_here(const Action& action, std::size_t turns) const;

private:
    struct Family {
        std::int64_t count = 0;
        Duration total{};
        Duration longest{};
    };

    std::unordered_map<const void*, Family> families_;
    std::optional<Duration> round_trip_;
    std::optional<double> bytes_a_microsecond_;
    std::uint64_t bytes_moved_ = 0;
};

}  // namespace kiln::execute
