#include "coordinator/service/task_loop.hpp"

#include "common/name.hpp"

#include <algorithm>

namespace kiln::service {
namespace {

using namespace std::chrono_literals;

constexpr auto turn = 50ms;
// For an edit that is not over, such as a file that has been removed and may be about to come back.
constexpr auto settling_time = 150ms;
constexpr auto polling_interval = 1s;

}  // namespace

class TaskLoop::Switchboard final : public build::Observer {
public:
    explicit Switchboard(build::Observer& first) : target_(&first) {}

    void connect(build::Observer& target) {
        const std::scoped_lock lock(mutex_);
        target_ = &target;
    }

    // These two can come from the threads of a farm at any time. The rest come only during a task.
    void note(const std::string& message) override {
        const std::scoped_lock lock(mutex_);
        target_->note(message);
    }
    void warn(const std::string& message) override {
        const std::scoped_lock lock(mutex_);
        target_->warn(message);
    }
    void queued(build::ActionName action, std::chrono::microseconds last) override {
        target_->queued(action, last);
    }
    void started(build::ActionName action, std::string_view worker) override {
        target_->started(action, worker);
    }
    void stopped(build::ActionName action) override { target_->stopped(action); }
    void ended(const build::ActionEnd& end) override { target_->ended(end); }

private:
    std::mutex mutex_;
    build::Observer* target_;
};

TaskLoop::TaskLoop(build::Locations locations, Household& household, std::size_t max_watches,
                   std::shared_ptr<Task> warm_up)
    : locations_(std::move(locations)),
      household_(household),
      warm_up_(std::move(warm_up)),
      switchboard_(std::make_unique<Switchboard>(household.log)),
      watcher_(max_watches, [this](const Change& change, bool is_settled) { on_change(change, is_settled); }),
      worker_([this] { work(); }),
      timekeeper_([this] { keep_time(); }) {}

TaskLoop::~TaskLoop() {
    stop();
}

bool TaskLoop::post(std::shared_ptr<Task> task) {
    const std::scoped_lock lock(mutex_);
    if (is_stopping_) return false;
    if (!task->is_urgent() && (!others_.empty() || (running_ && !running_->is_urgent())))
        task->observer().note(fmt::format("waiting for another build of {} to finish", root_));
    enqueue(std::move(task));
    return true;
}

void TaskLoop::attend_to(const Task* task) {
    const std::scoped_lock lock(mutex_);
    if (running_.get() == task) return set_aside();
    // It ends when it is next performed, which takes no time, so it goes first.
    for (Queue* queue : {&others_, &following_}) {
        const auto found = std::ranges::find(*queue, task, &std::shared_ptr<Task>::get);
        if (found == queue->end()) continue;
        urgent_.push_front(*found);
        queue->erase(found);
        set_aside();
        work_due_.notify_one();
    }
}

void TaskLoop::stop() {
    std::call_once(stopped_, [this] {
        std::unique_lock lock(mutex_);
        is_stopping_ = true;
        set_aside();
        work_due_.notify_one();
        lock.unlock();
        worker_.join();
        lock.lock();
        is_stopped_ = true;
        time_due_.notify_one();
        lock.unlock();
        timekeeper_.join();
    });
}

void TaskLoop::enqueue(std::shared_ptr<Task> task) {
    std::erase(following_, task);
    if (task->is_urgent()) {
        std::erase(urgent_, task);
        urgent_.push_front(std::move(task));
        set_aside();
    } else if (std::ranges::count(others_, task) == 0) {
        others_.push_back(std::move(task));
    }
    work_due_.notify_one();
}

// The timekeeper does the rest, since the caller may be one of the pass's own threads.
void TaskLoop::set_aside() {
    if (!running_ || is_set_aside_.exchange(true)) return;
    must_release_ = true;
    time_due_.notify_one();
}

void TaskLoop::wake_at(Clock::time_point time) {
    if (next_wake_ && *next_wake_ <= time) return;
    next_wake_ = time;
    time_due_.notify_one();
}

void TaskLoop::on_change(const Change& change, bool is_settled) {
    if (change.place.area != Area::sources && change.place.area != Area::system) return;
    const std::scoped_lock lock(mutex_);
    if (running_ && is_settled && change.place.area == Area::sources) {
        edited_.insert(join_path(change.place.folder, change.leaf));
        time_due_.notify_one();
    }
    // A file that is saved without end must not keep a build set aside.
    const Clock::time_point earliest = last_wake_ + (running_ || !others_.empty() ? turn : 0ms);
    if (running_ || !following_.empty())
        wake_at(std::max(earliest, Clock::now() + (is_settled ? 0ms : settling_time)));
}

void TaskLoop::work() {
    std::unique_lock lock(mutex_);
    for (bool has_rested = true;;) {
        work_due_.wait(lock, [&] {
            return !is_releasing_ && (is_stopping_ || !has_rested || !urgent_.empty() || !others_.empty());
        });
        if (is_stopping_) break;
        Queue& queue = urgent_.empty() ? others_ : urgent_;
        has_rested = queue.empty();
        std::shared_ptr<Task> task = has_rested ? nullptr : queue.front();
        if (task) queue.pop_front();
        running_ = task;
        is_set_aside_ = must_release_ = false;
        next_turn_ = Clock::now() + turn;
        if (task && !(urgent_.empty() && others_.empty())) time_due_.notify_one();
        lock.unlock();
        task ? perform(task) : rest();
        task.reset();
        lock.lock();
    }
    Queue left;
    for (Queue* queue : {&urgent_, &others_, &following_})
        std::ranges::move(std::exchange(*queue, {}), std::back_inserter(left));
    lock.unlock();
    for (const std::shared_ptr<Task>& task : left) task->fail(std::make_exception_ptr(Stopping()));
    resident_.reset();
}

void TaskLoop::perform(const std::shared_ptr<Task>& task) {
    bool is_unfinished = false;
    const bool was_cancelled = task->is_cancelled();
    const std::uint64_t edits = resident_ ? resident_->freshness().edits() : 0;
    std::optional<std::uint64_t> edits_at_start;
    bool has_made_a_pass = false;
    std::exception_ptr error;
    switchboard_->connect(task->observer());
    try {
        if (was_cancelled) throw Error("cancelled");
        Resident& resident = refreshed_resident();
        edits_at_start = resident.freshness().edits();
        const graph::Revision revision = resident.workspace().store.revision();
        task->perform(resident);
        has_made_a_pass = resident.workspace().store.revision() != revision;
    } catch (const build::SetAside&) {
        is_unfinished = true;
    } catch (const std::exception&) {
        error = std::current_exception();
    }
    if (error) task->fail(std::move(error));
    switchboard_->connect(household_.log);
    if (!is_unfinished) relay_.cancel(task.get());

    const std::scoped_lock lock(mutex_);
    running_.reset();
    const bool is_waiting = std::ranges::count(urgent_, task) + std::ranges::count(others_, task) > 0;
    const bool goes_on = task->follows_changes() && !was_cancelled;
    if (!is_waiting && (is_unfinished || (goes_on && task->is_cancelled()))) {
        task->is_urgent() ? urgent_.push_back(task) : others_.push_front(task);
    } else if (!is_waiting && goes_on) {
        following_.push_back(task);
    }
    if (following_.empty() || !resident_) return;
    // A pass may have cooked what others wait for. And an edit can come to light without an event: while a
    // pass ends, or in a file that is polled.
    const Freshness& freshness = resident_->freshness();
    if (has_made_a_pass || freshness.is_lost() ||
        freshness.edits() != (goes_on ? edits_at_start.value_or(edits) : edits))
        wake_at(Clock::now());
    if (freshness.polls_sources()) wake_at(Clock::now() + polling_interval);
}

Resident& TaskLoop::refreshed_resident() {
    // A new one is refreshed too, since the project file may have changed before it was watched.
    constexpr int most_openings = 3;
    for (int opened = 0; opened < most_openings && !(resident_ && resident_->refresh()); ++opened) {
        resident_.reset();
        ++household_.openings;
        // Even if the project cannot be opened, the edit that mends it must be heard.
        watcher_.watch({}, root_);
        resident_ = std::make_unique<Resident>(locations_, *switchboard_, watcher_, relay_, is_set_aside_);
    }
    return *resident_;
}

void TaskLoop::rest() {
    try {
        if (!resident_ || resident_->rest()) return;
        const std::scoped_lock lock(mutex_);
        enqueue(warm_up_);
    } catch (const Error& error) {
        household_.log.warn(error.what());
    }
    resident_.reset();
}

void TaskLoop::keep_time() {
    std::unique_lock lock(mutex_);
    while (!is_stopped_) {
        const Clock::time_point now = Clock::now();
        const bool has_rivals = running_ && !(urgent_.empty() && others_.empty());
        if (std::exchange(must_release_, false)) {
            is_releasing_ = true;
            lock.unlock();
            relay_.release();
            lock.lock();
            is_releasing_ = false;
            work_due_.notify_one();
        } else if (!edited_.empty()) {
            const std::set<std::string> names = std::exchange(edited_, {});
            lock.unlock();
            for (const std::string& name : names) relay_.outdate(join_path(root_, name));
            lock.lock();
        } else if (next_wake_ && now >= *next_wake_) {
            next_wake_.reset();
            last_wake_ = now;
            if (running_ && running_->follows_changes()) enqueue(running_);
            for (std::shared_ptr<Task>& task : std::exchange(following_, {})) enqueue(std::move(task));
        } else if (has_rivals && now >= next_turn_) {
            next_turn_ = now + turn;
            if (!urgent_.empty()) set_aside();
            lock.unlock();
            relay_.refuse_old_questions();
            lock.lock();
        } else if (next_wake_ || has_rivals) {
            time_due_.wait_until(lock, std::min(next_wake_.value_or(Clock::time_point::max()),
                                                has_rivals ? next_turn_ : Clock::time_point::max()));
        } else {
            time_due_.wait(lock);
        }
    }
}

}  // namespace kiln::service
