// The one way to get an action built. Running it here, in a host process or on a worker, and choosing
// among those, are all executors; the graph does not know which it was.
#pragma once

#include "common/process.hpp"
#include "coordinator/project/project.hpp"
#include "coordinator/trace/trace.hpp"
#include "worker/run_action.hpp"

#include <chrono>
#include <functional>
#include <memory>
#include <stop_token>

namespace kiln::execute {

// A plugin, or the host of tools, and all that is needed to run it anywhere.
struct Program {
    std::uint32_t number = 0;           // Never reused within a process
    wire::BundleT bundle;               // Its files have paths and stamps
    std::vector<std::string> launcher;  // If it cannot run here on this machine's own libraries

    const wire::AnswerT& file(const std::string& name) const;
    // How to start it on this machine.
    Command plugin_host() const;
    // Whether the files are still the ones that were hashed.
    bool is_current() const;
};

// For an action whose program is no longer current.
worker::ActionResult changed_program();

class SiteExecutor;
using Duration = std::chrono::microseconds;
using Warn = std::function<void(const std::string&)>;

// A tool that waits, without a slot, for something to be built. It is ended with this object.
class PausedRun {
public:
    PausedRun(const SiteExecutor& executor, std::uint64_t id, std::function<void()> abandon)
        : executor_(executor), id_(id), abandon_(std::move(abandon)) {}
    PausedRun(const PausedRun&) = delete;
    PausedRun& operator=(const PausedRun&) = delete;
    ~PausedRun() {
        if (id_ != 0) abandon_();
    }

    // The only one that can resume it.
    const SiteExecutor& executor() const { return executor_; }
    std::uint64_t release() { return std::exchange(id_, 0); }

private:
    const SiteExecutor& executor_;
    std::uint64_t id_;
    std::function<void()> abandon_;
};

// What is known of an action before it runs.
struct Estimate {
    Duration recorded{};          // Zero if it has never run
    Duration remaining{};         // Until the longest chain that starts with it would end; in part a guess
    std::uint64_t own_bytes = 0;  // What would travel for it alone: its input and outputs
    std::string last_worker;
};

// The lower, the sooner it should start. In steps of 4%, so that actions of about one length keep their
// order, which suits the disk.
int rank_of(Duration remaining);

// Files from this size on are worth choosing a worker for.
constexpr std::uint64_t large_file_size = 256 << 10;

class Action {
public:
    using OnAnswers = std::function<void(std::vector<wire::AnswerT>)>;

    virtual ~Action() = default;

    // Answers at once or from another thread, with paths. Never waits for another action: what is not
    // built yet is `pending`.
    virtual void ask(std::vector<wire::QueryT> queries, OnAnswers on_answers) = 0;
    // Answers to what it will probably ask, for executors to which asking is a round trip.
    virtual std::vector<wire::AnswerT> expected_answers() = 0;
    virtual std::vector<Content> large_inputs() = 0;
    // It has been given to a slot: `worker` is empty for a local one.
    virtual void started(std::string_view worker) = 0;

    // Takes over the paused run, if there is one.
    wire::RunT to_request(std::uint64_t id);

    wire::JobT job;
    const Program* program = nullptr;
    project::Limits limits;
    std::string_view local_because = "its rule has `remote = false`";
    bool needs_sandbox = false;
    const void* family = nullptr;  // Actions of one take about as long: their rule
    Estimate estimate;
    std::shared_ptr<PausedRun> paused;  // To go on with, in place of a fresh start
    std::string staging;                // A path prefix of its own, on the outputs' file system
};

struct Outcome {
    worker::ActionResult result;  // Its outputs are staged on this machine
    std::string worker;           // Empty if it ran here
    std::shared_ptr<PausedRun> paused;
};

class Executor {
public:
    using OnOutcome = std::function<void(Outcome)>;

    virtual ~Executor() = default;

    // Does not block. Calls back exactly once, on any thread, and does not use the action afterwards.
    virtual void execute(std::shared_ptr<Action> action, OnOutcome on_outcome) = 0;
};

// One try at an action, in one place. Two may be under way at once.
struct Attempt {
    std::shared_ptr<Action> action;
    std::string staging;
    std::stop_token cancelled;
    std::stop_token recalled;  // It is wanted back, unless it has started
    bool is_rival = false;     // Of another attempt; it must then end soon after it is cancelled
};

struct AttemptEnd {
    enum class Fate {
        done,
        returned,  // Through no fault of the action's
        lost,      // With its worker
        suspect,   // It failed, but the fault may be the worker's
    };

    Outcome outcome;
    Fate fate = Fate::done;
    std::string cause;    // Of the last two
    Duration overhead{};  // The time that it spent neither running nor waiting for a slot
    std::uint64_t bytes_moved = 0;
};

// Runs attempts on this machine, or on one worker.
class SiteExecutor {
public:
    using OnEnd = std::function<void(AttemptEnd)>;

    virtual ~SiteExecutor() = default;

    // As Executor::execute, but calls back on another thread.
    virtual void execute(Attempt attempt, OnEnd on_end) = 0;
};

// The stages of a processor's run, for a trace.
std::vector<trace::Stage> stages_of(const wire::ReportT& report, const trace::Stage& run);

}  // namespace kiln::execute
