#include "coordinator/execute/forecaster.hpp"

namespace kiln::execute {

using namespace std::chrono_literals;

void Forecaster::learn_run(const Action& action, Duration time) {
    Family& family = families_[action.family];
    ++family.count;
    family.total += time;
    family.longest = std::max(family.longest, time);
}

// The best figures count: the others include waiting for the link, or for a worker to start its programs.
void Forecaster::learn_shipping(const AttemptEnd& end, std::uint64_t moved_before) {
    bytes_moved_ += end.bytes_moved;
    if (end.overhead <= 0us) return;
    round_trip_ = std::min(round_trip_.value_or(end.overhead), end.overhead);
    if (end.bytes_moved < (1 << 20)) return;
    const double rate =
        static_cast<double>(bytes_moved_ - moved_before) / static_cast<double>(end.overhead.count());
    bytes_a_microsecond_ = std::max(bytes_a_microsecond_.value_or(0), rate);
}

std::optional<Duration> Forecaster::expected(const Action& action) const {
    if (action.estimate.recorded > 0us) return action.estimate.recorded;
    const auto family = families_.find(action.family);
    if (family == families_.end()) return std::nullopt;
    return family->second.total / family->second.count;
}

Duration Forecaster::overdue_after(const Action& action) const {
    if (action.estimate.recorded > 0us) return 2 * action.estimate.recorded + 1s;
    const auto family = families_.find(action.family);
    return family == families_.end() ? 10s : 2 * family->second.longest + 3s;
}

bool Forecaster::is_quicker_here(const Action& action, std::size_t turns) const {
    // This machine's own work for each action that it ships.
    constexpr Duration handling = 100us;
    // Until it is measured, so that it will be.
    constexpr double fast_link = 1000;
    const std::optional<Duration> time = expected(action);
    if (!time) return false;
    const Duration transfer(static_cast<std::int64_t>(static_cast<double>(action.estimate.own_bytes) /
                                                      bytes_a_microsecond_.value_or(fast_link)));
    // Round trips overlap, so they matter only while few actions wait.
    return *time < handling + transfer ||
           *time * static_cast<std::int64_t>(turns + 1) < round_trip_.value_or(0us);
}

}  // namespace kiln::execute
