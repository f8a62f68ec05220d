// Runs the evaluator's tasks, and knows when none is left.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace kiln::graph {

class TaskPool {
public:
    explicit TaskPool(unsigned threads);
    ~TaskPool();

    unsigned thread_count() const { return thread_count_; }

    // From any thread. A task must not block, except on the disk.
    void spawn(std::function<void()> task);

    // Work outside the pool that will spawn more: `wait` does not return between these two.
    void hold();
    void release();

    // Until no task or hold is left. Rethrows the first exception that left a task.
    void wait();

    // Calls `body` for each number below `count`, and waits.
    void for_each(std::size_t count, const std::function<void(std::size_t)>& body);

private:
    struct State;

    unsigned thread_count_;
    std::unique_ptr<State> state_;
};

}  // namespace kiln::graph
