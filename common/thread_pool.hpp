// Threads for work that may block, kept apart from the evaluator's.
#pragma once

#include <functional>
#include <memory>

namespace kiln {

class ThreadPool {
public:
    explicit ThreadPool(unsigned threads);
    // Finishes all work first.
    ~ThreadPool();

    // Work starts in order, and must not throw.
    void post(std::function<void()> work);

private:
    struct Threads;
    std::unique_ptr<Threads> threads_;
};

}  // namespace kiln
