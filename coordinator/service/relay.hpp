// Lets a running action outlive its pass. When a pass is set aside, its actions that have started run on
// without an owner, and a later pass that wants the same action adopts the run. That pass then checks, from
// the graph, that nothing which the run saw has changed since it began.
#pragma once

#include "coordinator/build/planned_action.hpp"
#include "coordinator/execute/slots.hpp"

#include <condition_variable>
#include <unordered_set>

namespace kiln::service {

class Relay final : public execute::Executor {
public:
    explicit Relay(const std::atomic<bool>& is_set_aside) : is_set_aside_(is_set_aside) {}

    // Between passes: where the next one's actions run, and for whom.
    void direct(execute::Slots* slots, const void* task);
    // During a pass that has no successor, an edit cancels nothing.
    void began(const build::Pass& pass);
    void execute(std::shared_ptr<execute::Action> action, OnOutcome on_outcome) override;

    // These three are for any thread.
    // Once the pass is set aside: hands every action back to it as postponed.
    void release();
    // Cancels the runs that were given a file which is no longer at this path.
    void outdate(const std::string& path);
    // A run without an owner may hold a slot that others need, so its questions wait only for a moment.
    void refuse_old_questions();

    bool is_idle();
    // Between passes: cancels the runs that only this task wanted, or with null all of them, and then waits
    // for their ends.
    void cancel(const void* task);

private:
    class Run;
    using Runs = std::vector<std::shared_ptr<Run>>;

    void finish(const std::shared_ptr<Run>& run, execute::Outcome outcome);
    // Needs the mutex.
    void forget(const std::shared_ptr<Run>& run);
    void withdraw(const Runs& runs);

    const std::atomic<bool>& is_set_aside_;
    std::mutex mutex_;
    std::condition_variable landed_;
    execute::Slots* slots_ = nullptr;
    const void* task_ = nullptr;
    graph::TaskPool* pool_ = nullptr;
    std::uint64_t pass_number_ = 0;
    bool is_last_pass_ = false;
    std::unordered_map<graph::NodeId, std::shared_ptr<Run>> runs_;
    std::unordered_set<std::shared_ptr<Run>> started_;
    // A pool's places are counted by one scheduler, so its runs all go to the same one.
    std::map<std::string, std::pair<execute::Slots*, std::size_t>> pools_;
    std::size_t under_way_ = 0;
};

}  // namespace kiln::service
