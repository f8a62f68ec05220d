// Performs tasks on a thread of its own, one at a time, and decides which goes first.
//
// An urgent task sets aside whatever is running, and urgent ones that wait take turns. Others run in order,
// when no urgent one is left. A change wakes the tasks that follow changes.
#pragma once

#include "coordinator/service/task.hpp"

#include <deque>

namespace kiln::service {

class TaskLoop {
public:
    // `warm_up` is performed whenever the loop itself has had to close the project.
    TaskLoop(build::Locations locations, Household& household, std::size_t max_watches,
             std::shared_ptr<Task> warm_up);
    ~TaskLoop();

    // These are for any thread. Posting a task that is waiting already only brings it forward; it fails once
    // the loop is stopping.
    bool post(std::shared_ptr<Task> task);
    // After a task has been cancelled.
    void attend_to(const Task* task);
    void stop();

private:
    using Clock = std::chrono::steady_clock;
    using Queue = std::deque<std::shared_ptr<Task>>;

    // Hands what a workspace and its slots say to the task of the moment.
    class Switchboard;

    void work();
    void perform(const std::shared_ptr<Task>& task);
    Resident& refreshed_resident();
    void rest();

    void keep_time();
    void on_change(const Change& change, bool is_settled);
    // These need the mutex.
    void enqueue(std::shared_ptr<Task> task);
    void set_aside();
    void wake_at(Clock::time_point time);

    const build::Locations locations_;
    const std::string root_ = locations_.project.value_or(".");
    Household& household_;
    const std::shared_ptr<Task> warm_up_;
    const std::unique_ptr<Switchboard> switchboard_;
    std::atomic<bool> is_set_aside_ = false;
    Relay relay_{is_set_aside_};

    std::mutex mutex_;
    std::condition_variable work_due_, time_due_;
    Queue urgent_, others_, following_;
    std::shared_ptr<Task> running_;
    Clock::time_point next_turn_, last_wake_;
    std::optional<Clock::time_point> next_wake_;
    std::set<std::string> edited_;  // While a task runs
    bool must_release_ = false;
    bool is_releasing_ = false;
    bool is_stopping_ = false;
    bool is_stopped_ = false;

    Watcher watcher_;
    std::unique_ptr<Resident> resident_;
    std::thread worker_, timekeeper_;
    std::once_flag stopped_;
};

}  // namespace kiln::service
