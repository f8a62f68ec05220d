#include "coordinator/cli/progress.hpp"

#include "common/text.hpp"
#include "tests/unit/support.hpp"

#include <set>

namespace kiln::tests {
namespace {

using namespace std::chrono_literals;
using build::Verdict;
using std::chrono::microseconds;

// Times count from the start of the build.
struct Status {
    // Progress knows an action by the address of its name.
    build::ActionName action(const std::string& name) { return {"pc", *names.insert(name).first}; }

    void queue(const std::string& name, microseconds last = {}) { progress.queued(action(name), last); }
    void start(const std::string& name, std::string_view worker, microseconds time) {
        queue(name);
        progress.started(action(name), worker, cli::Progress::Clock::time_point(time));
    }
    void end(const std::string& name, Verdict verdict, microseconds duration = {}) {
        progress.stopped(action(name));
        progress.ended({.action = action(name), .verdict = verdict, .duration = duration});
    }
    std::string line(microseconds time, std::size_t width = 200) const {
        return progress.status_line(width, cli::Progress::Clock::time_point(time));
    }

    std::set<std::string> names;
    cli::Progress progress;
};

}  // namespace

TEST_CASE_FIXTURE(Status, "the status line counts each action once") {
    for (const char* name : {"a", "b", "c", "a"}) queue(name);
    CHECK(line(0s) == "[0/3] ------------");
    end("a", Verdict::failed);
    end("never queued", Verdict::skipped);
    end("b", Verdict::postponed);
    queue("b");
    CHECK(line(0s) == "[2/4] ######------, 1 failed");
    CHECK(!progress.is_idle());
    end("b", Verdict::cached);
    end("c", Verdict::cached);
    CHECK(progress.fraction() == "[4/4]");
    CHECK(progress.is_idle());
}

TEST_CASE_FIXTURE(Status, "each place shows what it has run longest, the longest first") {
    start("art/slow.ktx2", "farm:1", 0s);
    start("art/quick.ktx2", "farm:1", 4s);
    start("gen/atlas/", "", 4s);
    CHECK(line(5s) == "[0/3] ------------ | farm:1: slow.ktx2 (5.0 s) +1 | local: atlas");
}

TEST_CASE_FIXTURE(Status, "the estimate is the work left, at the rate so far") {
    queue("known", 12s);
    queue("unknown");
    start("a", "", 0s);
    start("b", "", 0s);
    end("a", Verdict::ran, 4s);
    end("b", Verdict::ran, 4s);
    // Twelve seconds and an average four, on two slots.
    CHECK(line(4s) == "[2/4] ######------ 8 s left");
}

TEST_CASE_FIXTURE(Status, "no name can wrap the line, split a character or steer the terminal") {
    start("\u00e9\n\x1b\u65e5\u672c", "", 0s);
    const std::string whole = line(0s);
    CHECK(whole == "[0/1] ------------ | local: \u00e9 \\x1b\u65e5\u672c");
    for (std::size_t width = 0; width < whole.size(); ++width) {
        const std::string cut = line(0s, width);
        CHECK(cut.size() <= width);
        CHECK(cut.size() + 2 >= width);
        CHECK(printable(cut) == cut);
    }
}

TEST_CASE("durations are shown in the unit that suits them") {
    CHECK(cli::format_duration(850'999us) == "850 ms");
    CHECK(cli::format_duration(4200ms) == "4.2 s");
    CHECK(cli::format_duration(185s) == "3m05s");
    CHECK(cli::format_duration(2h + 7min) == "2h07m");
}

}  // namespace kiln::tests
