#include "coordinator/graph/task_pool.hpp"

#include "coordinator/graph/arena.hpp"

#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <utility>

namespace kiln::graph {

struct TaskPool::State {
    explicit State(unsigned threads) : arena(threads) {}

    std::atomic<std::size_t> busy = 0;
    std::mutex mutex;
    std::condition_variable idle;
    std::exception_ptr first_exception;
    Arena arena;
};

TaskPool::TaskPool(unsigned threads) : thread_count_(threads), state_(std::make_unique<State>(threads)) {}

TaskPool::~TaskPool() = default;

void TaskPool::spawn(std::function<void()> task) {
    struct Job {
        TaskPool& pool;
        std::function<void()> task;
    };
    const auto run = [](void* argument) noexcept {
        std::unique_ptr<Job> job(static_cast<Job*>(argument));
        TaskPool& pool = job->pool;
        try {
            job->task();
        } catch (...) {
            const std::scoped_lock lock(pool.state_->mutex);
            if (!pool.state_->first_exception) pool.state_->first_exception = std::current_exception();
        }
        job.reset();
        pool.release();
    };
    hold();
    state_->arena.enqueue(run, new Job{*this, std::move(task)});
}

void TaskPool::hold() {
    ++state_->busy;
}

void TaskPool::release() {
    // Only the last release takes the lock, and it must: `wait` may otherwise return, and the pool be
    // destroyed, before the notification.
    std::size_t busy = state_->busy;
    while (busy > 1) {
        if (state_->busy.compare_exchange_weak(busy, busy - 1)) return;
    }
    const std::scoped_lock lock(state_->mutex);
    if (--state_->busy == 0) state_->idle.notify_all();
}

void TaskPool::wait() {
    std::unique_lock lock(state_->mutex);
    state_->idle.wait(lock, [&] { return state_->busy == 0; });
    if (state_->first_exception) std::rethrow_exception(std::exchange(state_->first_exception, nullptr));
}

void TaskPool::for_each(std::size_t count, const std::function<void(std::size_t)>& body) {
    std::atomic<std::size_t> next = 0;
    for (std::size_t i = 0; i < std::min<std::size_t>(thread_count_, count); ++i) {
        spawn([&] {
            for (std::size_t number = next++; number < count; number = next++) body(number);
        });
    }
    wait();
}

}  // namespace kiln::graph
