#include "tests/unit/fake_farm.hpp"

#include <algorithm>

namespace kiln::tests {

using execute::PausedRun;

TEST_CASE_FIXTURE(FakeFarm, "actions start in order as slots become free") {
    open("", local, {2});
    submit({"a", "b", "d", "c"});
    CHECK(local.running() == Texts{"a", "b"});
    local.finish("b");
    CHECK(local.running() == Texts{"a", "d"});
    CHECK(outcomes == Texts{"b@"});
}

TEST_CASE_FIXTURE(FakeFarm, "the longest remaining path starts first") {
    open("", local, {1});
    submit({"running", "unknown"});
    submit({"short"}, {}, takes(5ms));
    submit({"long"}, {}, takes(5s));
    submit({"short, but much waits for it"}, {}, takes(5ms, 6s));
    for (const char* name : {"running", "short, but much waits for it", "long", "short", "unknown"})
        local.finish(name);
    CHECK(outcomes.size() == 5);
}

TEST_CASE_FIXTURE(FakeFarm, "a paused action waits for its own site, and starts afresh if that goes") {
    open("", local, {1});
    Site& site = open("one", first, {1});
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

TEST_CASE_FIXTURE(FakeFarm, "local slots fill first, and then the least loaded worker") {
    open("one", first, {2});
    open("two", second, {2});
    open("", local, {1});
    submit({"a", "b", "c"});
    CHECK(local.running() == Texts{"a"});
    CHECK(first.running() == Texts{"b"});
    CHECK(second.running() == Texts{"c"});
    second.finish("c");
    CHECK(outcomes == Texts{"c@two"});
}

TEST_CASE_FIXTURE(FakeFarm, "a worker is sent actions early only while there is a backlog") {
    open("one", first, {1});
    submit({"a", "b"});
    CHECK(first.running() == Texts{"a"});
    submit({"c", "d", "e"});
    CHECK(first.running() == Texts{"a", "b"});
}

TEST_CASE_FIXTURE(FakeFarm, "a pool limits its actions on all sites together, and holds up no others") {
    open("", local, {1});
    open("one", first, {8});
    submit({"a", "b", "c"}, {.pool = "editor"});
    submit({"free"});
    CHECK(local.running() == Texts{"a"});
    CHECK(first.running() == Texts{"b", "free"});
    first.finish("free");
    CHECK(first.running() == Texts{"b"});
    first.finish("b");
    CHECK(first.running() == Texts{"c"});
}

TEST_CASE_FIXTURE(FakeFarm, "an action takes a slot a cpu, and at most the whole site") {
    open("", local, {4});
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

TEST_CASE_FIXTURE(FakeFarm, "an action that must stay here has first claim on local slots") {
    open("", local, {1});
    open("one", first, {1});
    submit({"a"});
    submit({"here"}, {.remote = false});
    CHECK(first.running() == Texts{});
    local.finish("a");
    submit({"b", "c"});
    submit({"here too"}, {.remote = false});
    local.finish("here");
    CHECK(local.running() == Texts{"here too"});
}

TEST_CASE_FIXTURE(FakeFarm, "remote = false fails without local slots") {
    open("one", first, {1});
    submit({"a"}, {.remote = false});
    CHECK(outcomes == Texts{"a: its rule has `remote = false`, and there is no local slot (-j 0)"});
}

TEST_CASE_FIXTURE(FakeFarm, "a lost action runs elsewhere before later ones, and ends once") {
    Site& site = open("one", first, {1});
    open("two", second, {1});
    submit({"a", "b", "c"}, {.pool = "editor"});
    scheduler.close_site(site, "unplugged");
    first.lose("a");
    CHECK(outcomes == Texts{});
    for (const char* name : {"b", "a", "c"}) second.finish(name);
    CHECK(outcomes == Texts{"b@two", "a@two", "c@two"});
}

TEST_CASE_FIXTURE(FakeFarm, "actions wait for a worker that is connecting, and fail when the last one goes") {
    Site& one = scheduler.add_site("one");
    Site& two = scheduler.add_site("two");
    submit({"a", "b"});
    scheduler.close_site(one, "refused");
    CHECK(outcomes == Texts{});

    scheduler.open_site(two, second, {1});
    submit({"c"});
    scheduler.close_site(two, "unplugged");
    for (const std::string& name : second.running()) second.lose(name);

    const std::string why =
        ": there is no local slot (-j 0) and no worker can run it; worker one: refused; worker two: "
        "unplugged";
    std::ranges::sort(outcomes);
    CHECK(outcomes == Texts{"a" + why, "b" + why, "c" + why});
}

TEST_CASE_FIXTURE(FakeFarm, "quick actions are sent far ahead, and slow ones are not") {
    open("one", first, {2});
    Texts names;
    for (int i = 0; i < 100; ++i) names.push_back(std::to_string(i));
    SUBCASE("quick") {
        submit(names, {}, takes(200us));
        CHECK(first.running().size() == 22);
    }
    SUBCASE("slow") {
        submit(names, {}, takes(1s));
        CHECK(first.running().size() == 3);
    }
}

TEST_CASE_FIXTURE(FakeFarm, "an action that waits on a busy worker moves to one that has come free") {
    open("one", first, {1});
    submit({"long", "a", "b"}, {}, takes(100s));
    open("two", second, {1});
    second.finish("b");
    pass(1s);
    CHECK(!first.is_recalled("long"));
    CHECK(first.is_recalled("a"));
    SUBCASE("it was waiting") {
        first.give_back("a");
        CHECK(second.running() == Texts{"a"});
    }
    SUBCASE("it had overtaken the other") {
        pass(100ms);
        CHECK(first.is_recalled("long"));
    }
}

TEST_CASE_FIXTURE(FakeFarm, "an action that may be waiting for another build's is recalled to an idle slot") {
    open("", local, {1});
    open("full", first, {.slots = 4, .share = 2, .others = 4});
    submit({"a", "b", "c"});
    pass(1s);
    CHECK(!first.is_recalled("c"));
    local.finish("a");
    pass(100ms);
    CHECK((first.is_recalled("c") && !first.is_recalled("b")));
    first.give_back("c");
    CHECK(local.running() == Texts{"c"});
}

TEST_CASE_FIXTURE(FakeFarm, "an action that waits for memory holds up only others that want memory") {
    open("", local, {.slots = 4, .memory_mib = 1000});
    submit({"a", "b"}, {.memory_mib = 600});
    submit({"modest"}, {.memory_mib = 100});
    submit({"plain"});
    CHECK(local.running() == Texts{"a", "plain"});
}

TEST_CASE_FIXTURE(FakeFarm, "labelled and roomy workers are kept for the actions that need them") {
    open("gpu", first, {.slots = 1, .labels = {"gpu"}});
    open("small", second, {1});
    submit({"a", "b", "c"});
    CHECK(second.running() == Texts{"a"});
    submit({"baking"}, {.labels = {"gpu"}});
    first.finish("b");
    CHECK(first.running() == Texts{"baking"});
    open("", local, {2});
    open("big", third, {16});
    local.finish("c");
    submit({"wide"}, {.cpus = 16});
    CHECK(third.running() == Texts{"wide"});
}

TEST_CASE_FIXTURE(FakeFarm, "a large action is not kept out by small ones") {
    open("", local, {2});
    submit({"a", "b"});
    submit({"large"}, {.cpus = 2});
    submit({"c", "d"});
    local.finish("a");
    CHECK(local.running() == Texts{"b"});
    local.finish("b");
    CHECK(local.running() == Texts{"large"});
}

TEST_CASE_FIXTURE(FakeFarm, "memory is reserved, and a worker with too little is passed over") {
    open("small", first, {.slots = 8, .memory_mib = 500});
    open("big", second, {.slots = 8, .memory_mib = 2000});
    submit({"a", "b", "c"}, {.memory_mib = 1000});
    CHECK(first.running() == Texts{});
    CHECK(second.running() == Texts{"a", "b"});
    submit({"huge"}, {.memory_mib = 9000});
    CHECK(outcomes.at(0).find("worker big: it has 2000 MiB of memory, and the rule asks for 9000") !=
          std::string::npos);
}

TEST_CASE_FIXTURE(FakeFarm, "an action goes only where all its labels are") {
    open("", local, {4});
    open("one", first, {.slots = 4, .labels = {"gpu"}});
    open("two", second, {.slots = 1, .labels = {"sdk", "gpu"}});
    submit({"a", "b"}, {.labels = {"gpu", "sdk"}});
    CHECK(local.running().size() + first.running().size() == 0);
    CHECK(second.running() == Texts{"a"});
    submit({"c"}, {.labels = {"mac"}});
    CHECK(outcomes.at(0).find("lacks the label 'mac'") != std::string::npos);
}

TEST_CASE_FIXTURE(FakeFarm, "a worker that has the inputs is preferred to an emptier one") {
    open("one", first, {4});
    open("two", second, {4});
    const Adjust reads_terrain = [](BareAction& action) {
        action.inputs = {{digest_of("terrain"), 1 << 30}};
    };
    submit({"a", "b"}, {}, reads_terrain);
    CHECK(first.running() == Texts{"a", "b"});
    submit({"c"}, {}, [](BareAction& action) {
        action.inputs = {{digest_of("sky"), 1 << 30}};
        action.estimate.last_worker = "one";
    });
    submit({"d"});
    CHECK(second.running() == Texts{"d"});
}

TEST_CASE_FIXTURE(FakeFarm,
                  "a worker is used up to this build's share, and an idle one before a shared one") {
    Site& shared = open("one", first, {.slots = 8, .share = 2, .others = 8});
    open("two", second, {1});
    submit({"a", "b", "c", "d"});
    CHECK(second.running() == Texts{"a"});
    CHECK(first.running() == Texts{"b", "c"});
    CHECK(scheduler.demand_on(shared).backlog == doctest::Approx(8.0 / 9));
    scheduler.open_site(shared, first, {8});
    CHECK(first.running() == Texts{"b", "c", "d"});
    CHECK(scheduler.demand_on(shared).why_idle == "nothing is ready to run");
}

TEST_CASE_FIXTURE(FakeFarm, "an action stays here if shipping it costs more, unless local slots are stuck") {
    open("", local, {1});
    Site& worker = open("one", first, {4});
    submit({"running"});
    const auto moves = [](std::uint64_t bytes) {
        return [=](Action& action) { action.estimate = {50ms, 50ms, bytes}; };
    };
    submit({"light"}, {}, moves(1000));
    submit({"heavy", "heavy too"}, {}, moves(1 << 30));
    CHECK(first.running() == Texts{"light"});
    CHECK(scheduler.demand_on(worker).why_idle == "what is ready is quicker to run than to send");
    local.finish("running");
    CHECK(local.running() == Texts{"heavy"});
    pass(1s);
    CHECK(first.running() == Texts{"heavy too", "light"});
}

TEST_CASE_FIXTURE(FakeFarm, "a few quick actions do not wait for a distant worker") {
    open("one", first, {4});
    submit({"measures"});
    first.end("measures", {.overhead = 50ms});
    open("", local, {1});
    submit({"a", "b"}, {}, takes(2ms));
    CHECK(first.running() == Texts{});
}

TEST_CASE_FIXTURE(FakeFarm, "with patience, actions wait for a worker to join, and then fail") {
    scheduler.expect_workers(60s);
    submit({"a"});
    scheduler.workers_listed("");
    pass(59s);
    Site& site = open("late", first, {1});
    first.finish("a");
    scheduler.close_site(site, "gone");
    submit({"b"});
    pass(59s);
    CHECK(outcomes == Texts{"a@late"});
    pass(2s);
    CHECK(outcomes.at(1) == "b: there is no local slot (-j 0) and no worker can run it; worker late: gone");
}

TEST_CASE("a simulated farm ends within a tenth of the lower bound") {
    for (const double longest_seconds : {20, 100, 1000}) {
        const Simulated result =
            simulate({.actions = 30'000, .workers = 10, .slots = 16, .longest_seconds = longest_seconds});
        CHECK(result.seconds >= result.lower_bound());
        CHECK(result.seconds < 1.1 * result.lower_bound());
    }
}

}  // namespace kiln::tests
