// Stragglers and failing workers, each in every order that things can happen.
#include "tests/unit/fake_farm.hpp"

namespace kiln::tests {
namespace {

// "a" is on the first worker, and overdue.
struct Race : FakeFarm, Scratch {
    Race() {
        submit({"a"}, {}, takes(10s));
        pass(20s);
        REQUIRE(second.running() == Texts{});
        pass(2s);
        REQUIRE(second.running() == Texts{"a"});
    }

    Site& one = open("one", first, {1});
    Site& two = open("two", second, {1});
};

}  // namespace

TEST_CASE_FIXTURE(Race, "the first result is taken, whichever attempt gives it") {
    CHECK(first.attempt("a").staging != second.attempt("a").staging);
    for (const auto& [winner, loser, name] :
         {std::tuple(&first, &second, "a@one"), std::tuple(&second, &first, "a@two")}) {
        SUBCASE(name) {
            winner->finish("a", 1s, write("won", ""));
            CHECK(loser->is_cancelled("a"));
            CHECK(outcomes == Texts{});
            SUBCASE("the loser stops") {
                loser->give_back("a");
            }
            SUBCASE("the loser finishes too") {
                loser->finish("a", 1s, write("lost", ""));
            }
            SUBCASE("the loser fails") {
                loser->fail("a");
            }
            SUBCASE("the loser dies") {
                loser->lose("a");
            }
            CHECK(outcomes == Texts{name});
            CHECK(has("won"));
            CHECK(!has("lost"));
            CHECK(first.running().size() + second.running().size() == 0);
        }
    }
}

TEST_CASE_FIXTURE(Race, "an asset's failure ends a race, and is reported once") {
    FakeSite* failing = nullptr;
    SUBCASE("the original") {
        failing = &first;
    }
    SUBCASE("the rival") {
        failing = &second;
    }
    REQUIRE(failing != nullptr);
    failing->fail("a");
    (failing == &first ? second : first).finish("a");
    CHECK(outcomes == Texts{"a: bad asset"});
}

TEST_CASE_FIXTURE(Race, "an attempt that is lost leaves the race to the other") {
    SUBCASE("the original") {
        first.lose("a");
        CHECK(!second.is_cancelled("a"));
        second.finish("a");
        CHECK(outcomes == Texts{"a@two"});
    }
    SUBCASE("the rival") {
        second.lose("a");
        pass(100s);
        CHECK(second.running() == Texts{});
        first.finish("a");
        CHECK(outcomes == Texts{"a@one"});
    }
    SUBCASE("both") {
        scheduler.close_site(one, "gone");
        first.lose("a");
        second.lose("a");
        second.finish("a");
        CHECK(outcomes == Texts{"a@two"});
    }
}

TEST_CASE_FIXTURE(Race, "there is one rival at most") {
    open("three", third, {1});
    pass(1000s);
    CHECK(third.running() == Texts{});
}

TEST_CASE_FIXTURE(FakeFarm, "what must not run twice is never raced") {
    open("one", first, {8});
    submit({"pooled"}, {.pool = "editor"}, takes(1s));
    submit({"licensed"}, {},
           [](Action& action) { (action.job.tool = std::make_unique<wire::ToolT>())->network = true; });
    submit({"plain"});
    open("two", second, {8});
    pass(1000s);
    CHECK(second.running() == Texts{"plain"});
}

TEST_CASE_FIXTURE(FakeFarm, "a local action is raced only if it can be ended") {
    open("", local, {2});
    submit({"in this process"});
    submit({"isolated"}, {.isolate = true});
    open("one", first, {8});
    pass(1000s);
    CHECK(first.running() == Texts{"isolated"});
}

TEST_CASE_FIXTURE(FakeFarm, "a race takes no slot that a waiting action or another build could use") {
    open("one", first, {1});
    submit({"slow"}, {}, takes(1s));
    open("shared", third, {.slots = 2, .share = 1, .others = 2});
    open("two", second, {1});
    submit({"b"}, {}, takes(100s));
    pass(50s);
    CHECK(third.running() == Texts{});
    second.finish("b");
    pass(1s);
    CHECK(second.running() == Texts{"slow"});
}

TEST_CASE_FIXTURE(
    FakeFarm, "an action that keeps killing workers fails after three tries, and takes no other with it") {
    open("one", first, {2});
    submit({"poison", "bystander"});
    for (int death = 0; death < 2; ++death) {
        CHECK(first.running() == Texts{"bystander", "poison"});
        first.lose("poison");
        first.lose("bystander");
    }
    CHECK(first.running() == Texts{"poison"});
    first.lose("poison");
    first.finish("bystander");
    CHECK(outcomes ==
          Texts{"poison: workers failed 3 times while running it, so it may be the cause; worker one: "
                "died; worker one: died; worker one: died",
                "bystander@one"});
}

TEST_CASE_FIXTURE(FakeFarm, "a quick action whose worker died starts again") {
    Site& one = open("one", first, {1});
    submit({"quick"}, {}, takes(10us));
    open("", local, {1});
    open("two", second, {1});
    scheduler.close_site(one, "gone");
    first.lose("quick");
    CHECK(second.running() == Texts{"quick"});
}

TEST_CASE_FIXTURE(FakeFarm, "a paused action does not wait for a worker that takes nothing") {
    open("one", first, {.slots = 1, .share = 0});
    open("two", second, {1});
    submit({"paused"}, {},
           [&](Action& action) { action.paused = std::make_shared<execute::PausedRun>(first, 1, [] {}); });
    CHECK(second.running() == Texts{"paused"});
}

TEST_CASE_FIXTURE(FakeFarm, "being sent back is no try") {
    open("one", first, {1});
    submit({"a"});
    for (int i = 0; i < 10; ++i) first.give_back("a");
    first.finish("a");
    CHECK(outcomes == Texts{"a@one"});
}

TEST_CASE_FIXTURE(FakeFarm, "a failure that may be the worker's is tried elsewhere") {
    open("one", first, {1});
    submit({"a"});
    SUBCASE("and succeeds there") {
        open("two", second, {1});
        first.fail("a", "its machine was shutting down");
        second.finish("a");
        CHECK(outcomes == Texts{"a@two"});
    }
    SUBCASE("or stands, if there is nowhere else") {
        first.fail("a", "its disk is full");
        CHECK(outcomes == Texts{"a: bad asset: it was tried on worker one: its disk is full"});
    }
    submit({"b"});
    CHECK(first.running() == Texts{"b"});
}

}  // namespace kiln::tests
