#include "coordinator/execute/scheduler.hpp"

#include "tests/unit/support.hpp"

#include <algorithm>

namespace kiln::tests {
namespace {

using namespace execute;

// Known by its job's input.
class FakeAction final : public Action {
    void ask(std::vector<wire::QueryT> /*queries*/, OnAnswers on_answers) override { on_answers({}); }
    std::vector<wire::AnswerT> expected_answers() override { return {}; }
    void started(std::string_view /*worker*/) override {}
};

// Holds each action until the test ends it.
class FakeExecutor final : public Executor {
public:
    void execute(std::shared_ptr<Action> action, OnOutcome on_outcome) override {
        held_.emplace(action->job.input, std::move(on_outcome));
    }

    void finish(const std::string& name) { end(name, {}); }
    void lose(const std::string& name) { end(name, {.lost = true}); }

    Texts running() const {
        Texts names;
        for (const auto& [name, on_outcome] : held_) names.push_back(name);
        return names;
    }

private:
    void end(const std::string& name, Outcome outcome) {
        const auto held = held_.extract(name);
        REQUIRE_MESSAGE(!held.empty(), name, " is not running here");
        held.mapped()(std::move(outcome));
    }

    std::map<std::string, OnOutcome> held_;
};

struct Farm {
    Scheduler::Site& open(const std::string& worker, FakeExecutor& executor, unsigned slots) {
        Scheduler::Site& site = scheduler.add_site(worker);
        scheduler.open_site(site, executor, slots);
        return site;
    }

    void submit(const Texts& names, const project::Limits& limits = {},
                const std::function<void(Action&)>& adjust = {}) {
        for (const std::string& name : names) {
            const auto action = std::make_shared<FakeAction>();
            action->job.input = name;
            action->limits = limits;
            if (adjust) adjust(*action);
            scheduler.execute(action, [this, name](const Outcome& outcome) {
                const std::vector<wire::LogLineT>& log = outcome.result.report.log;
                outcomes.push_back(log.empty() ? name + "@" + outcome.worker
                                               : name + ": " + log.front().message);
            });
        }
    }

    Scheduler scheduler{{{"editor", 2}}};
    FakeExecutor local, first, second;
    Texts outcomes;  // "name@worker", or "name: error"
};

}  // namespace

TEST_CASE_FIXTURE(Farm, "actions start in order as slots become free") {
    open("", local, 2);
    submit({"a", "b", "d", "c"});
    CHECK(local.running() == Texts{"a", "b"});
    local.finish("b");
    CHECK(local.running() == Texts{"a", "d"});
    CHECK(outcomes == Texts{"b@"});
}

TEST_CASE_FIXTURE(Farm, "the longest action starts first") {
    open("", local, 1);
    submit({"running", "unknown"});
    submit({"short"}, {}, [](Action& action) { action.expected_microseconds = 5'000; });
    submit({"long"}, {}, [](Action& action) { action.expected_microseconds = 5'000'000; });
    for (const char* name : {"running", "long", "short", "unknown"}) local.finish(name);
    CHECK(outcomes.size() == 4);
}

TEST_CASE_FIXTURE(Farm, "a paused action waits for its own site, and starts afresh if that goes") {
    open("", local, 1);
    Scheduler::Site& site = open("one", first, 1);
    submit({"a", "b"});
    local.finish("a");
    bool is_abandoned = false;
    submit({"paused"}, {}, [&](Action& action) {
        action.paused = std::make_shared<PausedRun>(first, 1, [&] { is_abandoned = true; });
    });
    CHECK(local.running().empty());
    scheduler.close_site(site, "gone");
    CHECK(local.running() == Texts{"paused"});
    CHECK(is_abandoned);
}

TEST_CASE_FIXTURE(Farm, "local slots fill first, and then the least loaded worker") {
    open("one", first, 2);
    open("two", second, 2);
    open("", local, 1);
    submit({"a", "b", "c"});
    CHECK(local.running() == Texts{"a"});
    CHECK(first.running() == Texts{"b"});
    CHECK(second.running() == Texts{"c"});
    second.finish("c");
    CHECK(outcomes == Texts{"c@two"});
}

TEST_CASE_FIXTURE(Farm, "a worker is sent actions early only while there is a backlog") {
    open("one", first, 1);
    submit({"a", "b"});
    CHECK(first.running() == Texts{"a"});
    submit({"c", "d", "e"});
    CHECK(first.running() == Texts{"a", "b"});
}

TEST_CASE_FIXTURE(Farm, "a pool limits its actions on all sites together, and holds up no others") {
    open("", local, 1);
    open("one", first, 8);
    submit({"a", "b", "c"}, {.pool = "editor"});
    submit({"free"});
    CHECK(local.running() == Texts{"a"});
    CHECK(first.running() == Texts{"b", "free"});
    first.finish("free");
    CHECK(first.running() == Texts{"b"});
    first.finish("b");
    CHECK(first.running() == Texts{"c"});
}

TEST_CASE_FIXTURE(Farm, "an action takes a slot a cpu, and at most the whole site") {
    open("", local, 4);
    submit({"three"}, {.cpus = 3});
    submit({"one"});
    submit({"huge"}, {.cpus = 64});
    submit({"last"});
    CHECK(local.running() == Texts{"one", "three"});
    local.finish("three");
    CHECK(local.running() == Texts{"one"});
    local.finish("one");
    CHECK(local.running() == Texts{"huge"});
    local.finish("huge");
    CHECK(local.running() == Texts{"last"});
}

TEST_CASE_FIXTURE(Farm, "an action that must stay here has first claim on local slots") {
    open("", local, 1);
    open("one", first, 1);
    submit({"a"});
    submit({"here"}, {.remote = false});
    CHECK(first.running() == Texts{});
    local.finish("a");
    submit({"b", "c"});
    submit({"here too"}, {.remote = false});
    local.finish("here");
    CHECK(local.running() == Texts{"here too"});
}

TEST_CASE_FIXTURE(Farm, "remote = false fails without local slots") {
    open("one", first, 1);
    submit({"a"}, {.remote = false});
    CHECK(outcomes == Texts{"a: its rule has `remote = false`, and there is no local slot (-j 0)"});
}

TEST_CASE_FIXTURE(Farm, "a lost action runs elsewhere before later ones, and ends once") {
    Scheduler::Site& site = open("one", first, 1);
    open("two", second, 1);
    submit({"a", "b", "c"}, {.pool = "editor"});
    scheduler.close_site(site, "unplugged");
    first.lose("a");
    CHECK(outcomes == Texts{});
    for (const char* name : {"b", "a", "c"}) second.finish(name);
    CHECK(outcomes == Texts{"b@two", "a@two", "c@two"});
}

TEST_CASE_FIXTURE(Farm, "actions wait for a worker that is connecting, and fail when the last one goes") {
    Scheduler::Site& one = scheduler.add_site("one");
    Scheduler::Site& two = scheduler.add_site("two");
    submit({"a", "b"});
    scheduler.close_site(one, "refused");
    CHECK(outcomes == Texts{});

    scheduler.open_site(one, first, 1);
    CHECK(first.running() == Texts{});
    scheduler.open_site(two, second, 1);
    submit({"c"});
    scheduler.close_site(two, "unplugged");
    for (const std::string& name : second.running()) second.lose(name);

    const std::string why =
        ": there is no local slot (-j 0) and no worker; worker one: refused; worker two: unplugged";
    std::ranges::sort(outcomes);
    CHECK(outcomes == Texts{"a" + why, "b" + why, "c" + why});
}

}  // namespace kiln::tests
