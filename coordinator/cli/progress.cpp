#include "coordinator/cli/progress.hpp"

#include "common/name.hpp"
#include "common/text.hpp"

#include <algorithm>

namespace kiln::cli {

using namespace std::chrono_literals;
using std::chrono::microseconds;

void Progress::queued(build::ActionName action, microseconds last_duration) {
    if (!waiting_.emplace(action.name.data(), last_duration).second) return;
    known_work_left_ += last_duration;
    if (last_duration == 0us) ++unknown_left_;
}

void Progress::started(build::ActionName action, std::string_view worker, Clock::time_point now) {
    running_[action.name.data()] = {action.name, std::string(worker.empty() ? "local" : worker), now};
    if (!first_start_) first_start_ = now;
}

void Progress::stopped(build::ActionName action) {
    running_.erase(action.name.data());
}

void Progress::ended(const build::ActionEnd& end) {
    if (const auto waited = waiting_.extract(end.action.name.data())) {
        known_work_left_ -= waited.mapped();
        if (waited.mapped() == 0us) --unknown_left_;
    }
    if (end.verdict == build::Verdict::postponed) return;
    ++done_;
    if (end.verdict == build::Verdict::failed) ++failed_;
    if (end.verdict == build::Verdict::ran) {
        work_done_ += end.duration;
        ++timed_;
    }
}

std::string Progress::fraction() const {
    return fmt::format("[{}/{}]", done_, done_ + waiting_.size());
}

std::optional<std::chrono::seconds> Progress::time_left(Clock::time_point now) const {
    if (!first_start_ || work_done_ == 0us) return std::nullopt;
    using Seconds = std::chrono::duration<double>;
    const Seconds work_left = known_work_left_ + Seconds(work_done_) / static_cast<double>(timed_) *
                                                     static_cast<double>(unknown_left_);
    return std::chrono::ceil<std::chrono::seconds>(Seconds(now - *first_start_) * (work_left / work_done_));
}

std::string Progress::status_line(std::size_t width, Clock::time_point now) const {
    constexpr std::size_t bar_width = 12;
    const std::size_t filled = bar_width * done_ / std::max<std::size_t>(done_ + waiting_.size(), 1);
    std::string line =
        fmt::format("{} {}{}", fraction(), std::string(filled, '#'), std::string(bar_width - filled, '-'));
    if (const auto left = time_left(now))
        line += fmt::format(" {} left",
                            *left < 60s ? fmt::format("{} s", left->count()) : format_duration(*left));
    if (failed_ > 0) line += fmt::format(", {} failed", failed_);

    // Each place shows the action that it has been running longest; the longest of all comes first.
    std::map<std::string_view, std::pair<const Running*, std::size_t>> by_worker;
    for (const auto& [key, running] : running_) {
        auto& [oldest, count] = by_worker[running.worker];
        if (count++ == 0 || running.since < oldest->since) oldest = &running;
    }
    std::vector<std::pair<const Running*, std::size_t>> places;
    places.reserve(by_worker.size());
    for (const auto& entry : by_worker) places.push_back(entry.second);
    std::ranges::sort(places, {}, [](const auto& place) { return place.first->since; });
    for (const auto& [oldest, count] : places) {
        const std::string_view name = oldest->name.ends_with('/') ? folder_of(oldest->name) : oldest->name;
        line += fmt::format(" | {}: {}", oldest->worker, printable(leaf_of(name)));
        if (now - oldest->since >= 2s)
            line +=
                fmt::format(" ({})", format_duration(std::chrono::floor<microseconds>(now - oldest->since)));
        if (count > 1) line += fmt::format(" +{}", count - 1);
    }

    // No character is wider than its bytes are many, so the line cannot wrap.
    std::ranges::replace_if(line, [](char letter) { return letter == '\n' || letter == '\t'; }, ' ');
    std::size_t size = std::min(line.size(), width);
    while (size > 0 && size < line.size() && (line[size] & 0xC0) == 0x80) --size;
    return line.substr(0, size);
}

std::string format_duration(microseconds duration) {
    if (duration < 1s) return fmt::format("{} ms", duration / 1ms);
    if (duration < 60s) return fmt::format("{:.1f} s", std::chrono::duration<double>(duration).count());
    if (duration < 1h) return fmt::format("{}m{:02}s", duration / 1min, duration % 1min / 1s);
    return fmt::format("{}h{:02}m", duration / 1h, duration % 1h / 1min);
}

}  // namespace kiln::cli
