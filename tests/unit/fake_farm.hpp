// The real scheduler, with a clock and sites that do only what a test tells them to.
#pragma once

#include "coordinator/execute/scheduler.hpp"
#include "tests/bench/simulation.hpp"
#include "tests/unit/support.hpp"

namespace kiln::tests {

using namespace std::chrono_literals;
using execute::Action;
using execute::AttemptEnd;
using execute::Site;

// Holds each attempt, known by its job's input, until the test ends it.
class FakeSite final : public execute::SiteExecutor {
public:
    void execute(execute::Attempt attempt, OnEnd on_end) override {
        const std::string name = attempt.action->job.input;
        held_.emplace(name, std::pair(std::move(attempt), std::move(on_end)));
    }

    void finish(const std::string& name, execute::Duration time = 1s, const std::string& output = "") {
        AttemptEnd done;
        done.outcome.result.report.status = wire::Status::succeeded;
        done.outcome.result.report.microseconds = static_cast<std::uint64_t>(time.count());
        if (!output.empty()) done.outcome.result.outputs.emplace_back().path = output;
        end(name, std::move(done));
    }
    void fail(const std::string& name, const std::string& doubt = "") {
        AttemptEnd failed{.fate = doubt.empty() ? AttemptEnd::Fate::done : AttemptEnd::Fate::suspect,
                          .cause = doubt};
        failed.outcome.result = worker::ActionResult::failure("bad asset");
        end(name, std::move(failed));
    }
    void lose(const std::string& name) { end(name, {.fate = AttemptEnd::Fate::lost, .cause = "died"}); }
    void give_back(const std::string& name) { end(name, {.fate = AttemptEnd::Fate::returned}); }
    void end(const std::string& name, AttemptEnd how) {
        const auto held = held_.extract(name);
        REQUIRE_MESSAGE(!held.empty(), name, " is not running here");
        held.mapped().second(std::move(how));
    }

    const execute::Attempt& attempt(const std::string& name) const { return held_.at(name).first; }
    bool is_cancelled(const std::string& name) const { return attempt(name).cancelled.stop_requested(); }
    bool is_recalled(const std::string& name) const { return attempt(name).recalled.stop_requested(); }
    Texts running() const {
        Texts names;
        for (const auto& [name, held] : held_) names.push_back(name);
        return names;
    }

private:
    std::map<std::string, std::pair<execute::Attempt, OnEnd>> held_;
};

struct FakeFarm {
    using Adjust = std::function<void(BareAction&)>;

    Site& open(const std::string& worker, FakeSite& executor, execute::Terms terms) {
        Site& site = scheduler.add_site(worker);
        scheduler.open_site(site, executor, std::move(terms));
        return site;
    }

    void submit(const Texts& names, const project::Limits& limits = {}, const Adjust& adjust = {}) {
        for (const std::string& name : names) {
            const auto action = std::make_shared<BareAction>();
            action->job.input = name;
            action->limits = limits;
            if (adjust) adjust(*action);
            scheduler.execute(action, [this, name](const execute::Outcome& outcome) {
                std::string text = name;
                for (const wire::LogLineT& line : outcome.result.report.log) text += ": " + line.message;
                outcomes.push_back(text == name ? name + "@" + outcome.worker : text);
            });
        }
    }

    static Adjust takes(execute::Duration time, execute::Duration after = {}) {
        return [=](Action& action) { action.estimate = {time, time + after}; };
    }

    void pass(execute::Duration time) {
        now += time;
        scheduler.tick();
    }

    execute::Time now;
    execute::Scheduler scheduler{{{"editor", 2}}, [this] { return now; }};
    FakeSite local, first, second, third;
    Texts outcomes;  // "name@worker", or "name: error"
};

}  // namespace kiln::tests
