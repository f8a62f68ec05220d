#include "coordinator/service/page/recording.hpp"

#include "common/quick_hash.hpp"
#include "common/text.hpp"
#include "coordinator/service/page/call.hpp"
#include "coordinator/service/task.hpp"

namespace kiln::service::page {
namespace {

using build::Verdict;

constexpr std::size_t max_problems = 1000;
constexpr std::size_t max_messages = 200;
constexpr std::size_t max_message_size = 4000;
constexpr Slice shown_targets{0, 10};
constexpr Slice shown_runs{0, 8};

std::uint64_t key_of(build::ActionName action) {
    return quick_hash(action.name, quick_hash(action.platform));
}

}  // namespace

Recording::Recording(std::uint64_t number, const BuildOrder& order)
    : id(number),
      order_{{"id", number},
             {"origin", order.origin == BuildOrder::Origin::page     ? "page"
                        : order.origin == BuildOrder::Origin::assets ? "assets"
                                                                     : "command_line"},
             {"targets", escaped_list(shown_targets.of(std::span(order.targets)))},
             {"target_count", order.targets.size()},
             {"platforms", escaped_list(shown_targets.of(std::span(order.platforms)))}} {}

Timeline::Time Recording::elapsed() const {
    return std::chrono::duration_cast<Timeline::Time>(Clock::now() - start_);
}

void Recording::began() {
    const std::scoped_lock lock(mutex_);
    state_ = "running";
    date_ = std::chrono::system_clock::now();
    start_ = Clock::now();
}

void Recording::say(std::string_view level, std::string_view message) {
    const std::scoped_lock lock(mutex_);
    if (level == "warning") ++warning_count_;
    if (messages_.size() < max_messages)
        messages_.push_back(
            json::object{{"level", level}, {"message", printable(message.substr(0, max_message_size))}});
}

void Recording::queued(build::ActionName action) {
    const std::scoped_lock lock(mutex_);
    pending_.insert(key_of(action));
}

void Recording::started(build::ActionName action, std::string_view worker) {
    Run run{std::string(action.platform), std::string(action.name), std::string(worker)};
    const std::scoped_lock lock(mutex_);
    run.start = elapsed();
    running_.insert_or_assign(key_of(action), std::move(run));
}

void Recording::stopped(build::ActionName action) {
    const std::scoped_lock lock(mutex_);
    if (const auto run = running_.extract(key_of(action)))
        timeline_.add(action, run.mapped().worker, run.mapped().start, elapsed());
}

void Recording::ended(const build::ActionEnd& end) {
    stopped(end.action);
    if (end.verdict == Verdict::postponed) return;
    for (const wire::LogLineT& line : end.log) {
        if (line.level == wire::Level::warning)
            say("warning", fmt::format("{}: {}", end.action.name, build::format_log_line(line, false)));
    }
    const std::scoped_lock lock(mutex_);
    pending_.erase(key_of(end.action));
    ++(end.verdict == Verdict::ran      ? counts_.ran
       : end.verdict == Verdict::cached ? counts_.cached
       : end.verdict == Verdict::failed ? counts_.failed
                                        : counts_.skipped);
    // Work on assets has no targets, so it goes by what it cooked.
    if (order_["origin"] == "assets" && shown_targets.holds(order_["target_count"].as_uint64()++))
        order_["targets"].as_array().emplace_back(escaped(end.action.name));
    if (end.verdict == Verdict::ran && !end.worker.empty()) ++counts_.remote;
    if (end.verdict == Verdict::failed && ++problem_count_ <= max_problems) note_failure(end);
}

void Recording::note_failure(const build::ActionEnd& end) {
    timeline_.mark_failed(end.action);
    auto& problem = problems_.emplace_back(std::string(end.action.name), std::string(end.action.platform));
    const auto error = std::ranges::find(end.log, wire::Level::error, &wire::LogLineT::level);
    if (error == end.log.end()) return;
    problem.message = build::format_log_line(*error, false).substr(0, max_message_size);
    places_[key_of(end.action)] = {error->file, error->line};
}

void Recording::finished(const BuildEnd& end) {
    const std::scoped_lock lock(mutex_);
    duration_ = state_ == std::string_view("waiting") ? Timeline::Time() : elapsed();
    state_ = end.was_cancelled ? "cancelled" : end.error || !end.summary.ok() ? "failed" : "succeeded";
    for (const auto& [key, run] : running_)
        timeline_.add({run.platform, run.name}, run.worker, run.start, elapsed());
    running_.clear();
    std::unordered_set<std::uint64_t>().swap(pending_);
    if (end.error && !end.was_cancelled)
        error_ = printable(message_of(end.error).substr(0, max_message_size));
    if (end.error || end.was_cancelled) return;

    counts_ = end.summary.actions;
    problem_count_ = end.summary.problems.size();
    problems_.clear();
    for (const auto& [name, platform, message, chain] :
         Slice{0, max_problems}.of(std::span(end.summary.problems)))
        problems_.push_back({name, platform, message.substr(0, max_message_size), chain});
}

json::object Recording::summary() const {
    using std::chrono::milliseconds;
    const std::scoped_lock lock(mutex_);
    std::vector<const Run*> runs;
    runs.reserve(running_.size());
    for (const auto& [key, run] : running_) runs.push_back(&run);
    json::array oldest;
    for (const Run* run : shown_runs.of_sorted(runs, &Run::start)) {
        oldest.push_back(json::object{{"name", escaped(run->name)},
                                      {"platform", escaped(run->platform)},
                                      {"worker", escaped(run->worker)},
                                      {"start_us", run->start.count()}});
    }
    json::object result = order_;
    result.insert({{"state", state_},
                   {"started_ms", duration_cast<milliseconds>(date_.time_since_epoch()).count()},
                   {"duration_us", duration_.value_or(elapsed()).count()},
                   {"actions", json::object{{"ran", counts_.ran},
                                            {"remote", counts_.remote},
                                            {"cached", counts_.cached},
                                            {"up_to_date", counts_.up_to_date},
                                            {"failed", counts_.failed},
                                            {"skipped", counts_.skipped},
                                            {"pending", pending_.size()}}},
                   {"running", std::move(oldest)},
                   {"problem_count", problem_count_},
                   {"warning_count", warning_count_},
                   {"error", error_}});
    return result;
}

json::object Recording::details() const {
    const std::scoped_lock lock(mutex_);
    json::array problems;
    for (const auto& [name, platform, message, chain] : problems_) {
        const auto found = places_.find(key_of({platform, name}));
        const Place place = found == places_.end() ? Place() : found->second;
        problems.push_back(json::object{{"name", escaped(name)},
                                        {"platform", escaped(platform)},
                                        {"message", printable(message)},
                                        {"wanted_by", escaped_list(chain)},
                                        {"file", escaped(place.file)},
                                        {"line", place.line}});
    }
    return {{"problems", std::move(problems)}, {"messages", messages_}};
}

json::object Recording::timeline() const {
    const std::scoped_lock lock(mutex_);
    return timeline_.to_json();
}

}  // namespace kiln::service::page
