#include "tests/bench/simulation.hpp"

#include "coordinator/execute/scheduler.hpp"

#include <deque>
#include <random>

namespace kiln::tests {
namespace {

using namespace execute;
using namespace std::chrono_literals;

constexpr Duration latency = 10ms;

double in_seconds(Duration time) {
    return std::chrono::duration<double>(time).count();
}

struct Task {
    Duration time{};
    Estimate estimate;
    std::uint32_t waits_for = 0;
    std::vector<std::uint32_t> successors;
};

std::vector<Task> make_graph(const Scenario& scenario) {
    constexpr std::uint32_t group_size = 1000;
    std::mt19937 random(scenario.actions);
    std::lognormal_distribution<double> seconds(std::log(0.3), 2);
    std::uniform_real_distribution<double> error(0.8, 1.25);
    std::vector<Task> tasks(scenario.actions);
    for (std::uint32_t number = 0; number < tasks.size(); ++number) {
        Task& task = tasks[number];
        const double microseconds = 1e6 * std::min(seconds(random), scenario.longest_seconds);
        task.time = Duration(1 + std::llround(microseconds));
        task.estimate.recorded = Duration(1 + std::llround(microseconds * error(random)));
        const std::uint32_t earlier = number % group_size;
        const bool is_pack = earlier == group_size - 1;
        task.waits_for = is_pack ? earlier : std::min(earlier, static_cast<std::uint32_t>(random() % 4));
        for (std::uint32_t i = 0; i < task.waits_for; ++i)
            tasks[number - 1 - (is_pack ? i : random() % earlier)].successors.push_back(number);
    }
    return tasks;
}

class Timeline {
public:
    Time now() const { return now_; }
    void after(Duration delay, std::function<void()> event) {
        events_.emplace(now_ + delay, std::move(event));
    }

    void step() {
        const auto next = events_.extract(events_.begin());
        now_ = next.key();
        next.mapped()();
    }

private:
    Time now_;
    std::multimap<Time, std::function<void()>> events_;
};

// Runs what it is sent in order, on its slots. One that is cancelled as it runs still keeps its slot.
class Worker final : public SiteExecutor {
public:
    Worker(Timeline& timeline, const std::vector<Task>& tasks, unsigned slots)
        : timeline_(timeline), tasks_(tasks), free_(slots) {}

    void execute(Attempt attempt, OnEnd on_end) override {
        const auto run = std::make_shared<Run>(tasks_[static_cast<BareAction&>(*attempt.action).number].time,
                                               std::move(on_end), attempt.recalled);
        run->on_cancel.emplace(attempt.cancelled, [this, weak = std::weak_ptr(run)] {
            timeline_.after(
                0us, [cancelled = weak.lock()] { cancelled->end({.fate = AttemptEnd::Fate::returned}); });
        });
        timeline_.after(latency, [this, run] {
            waiting_.push_back(run);
            start_waiting();
        });
    }

private:
    struct Run {
        Duration time;
        OnEnd on_end;
        std::stop_token recalled;
        std::optional<std::stop_callback<std::function<void()>>> on_cancel;

        void end(AttemptEnd how) {
            on_cancel.reset();
            if (on_end) std::exchange(on_end, nullptr)(std::move(how));
        }
    };

    void start_waiting() {
        for (const std::shared_ptr<Run>& run : waiting_) {
            if (run->recalled.stop_requested()) run->end({.fate = AttemptEnd::Fate::returned});
        }
        for (; free_ > 0 && !waiting_.empty(); waiting_.pop_front()) {
            if (!waiting_.front()->on_end) continue;
            --free_;
            timeline_.after(waiting_.front()->time, [this, run = waiting_.front()] {
                ++free_;
                start_waiting();
                timeline_.after(latency, [run] {
                    AttemptEnd done{.overhead = 2 * latency};
                    done.outcome.result.report.status = wire::Status::succeeded;
                    done.outcome.result.report.microseconds = static_cast<std::uint64_t>(run->time.count());
                    run->end(std::move(done));
                });
            });
        }
    }

    Timeline& timeline_;
    const std::vector<Task>& tasks_;
    unsigned free_;
    std::deque<std::shared_ptr<Run>> waiting_;
};

}  // namespace

Simulated simulate(const Scenario& scenario) {
    std::vector<Task> tasks = make_graph(scenario);
    Simulated result;
    std::vector<Duration> true_remaining(tasks.size());
    for (std::size_t number = tasks.size(); number-- > 0;) {
        Task& task = tasks[number];
        for (const std::uint32_t next : task.successors) {
            task.estimate.remaining = std::max(task.estimate.remaining, tasks[next].estimate.remaining);
            true_remaining[number] = std::max(true_remaining[number], true_remaining[next]);
        }
        task.estimate.remaining += task.estimate.recorded;
        true_remaining[number] += task.time;
        result.work_over_slots += in_seconds(task.time) / (scenario.workers * scenario.slots);
        result.critical_path = std::max(result.critical_path, in_seconds(true_remaining[number]));
    }

    Timeline timeline;
    Scheduler scheduler({}, [&] { return timeline.now(); });
    std::size_t left = tasks.size();
    const std::function<void(std::uint32_t)> submit = [&](std::uint32_t number) {
        const auto action = std::make_shared<BareAction>();
        action->number = number;
        action->estimate = tasks[number].estimate;
        scheduler.execute(action, [&, number](const Outcome& /*outcome*/) {
            --left;
            for (const std::uint32_t next : tasks[number].successors) {
                if (--tasks[next].waits_for == 0) submit(next);
            }
        });
    };
    std::deque<Worker> workers;
    for (unsigned number = 0; number < scenario.workers; ++number)
        scheduler.open_site(scheduler.add_site(std::to_string(number)),
                            workers.emplace_back(timeline, tasks, scenario.slots), {scenario.slots});
    // In the graph's order, as a build finds them, so the first to start are not the best.
    for (std::uint32_t number = 0; number < tasks.size(); ++number) {
        if (tasks[number].waits_for == 0) submit(number);
    }
    const std::function<void()> tick = [&] {
        scheduler.tick();
        timeline.after(100ms, tick);
    };
    tick();
    while (left > 0) timeline.step();
    result.seconds = std::chrono::duration<double>(timeline.now() - Time()).count();
    return result;
}

}  // namespace kiln::tests
