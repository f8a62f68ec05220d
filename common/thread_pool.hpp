// Threads for work that may block, kept apart from the evaluator's. Each starts when it is first needed: a
// farm has hundreds of pools, most of them quiet.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace kiln {

class ThreadPool {
public:
    explicit ThreadPool(unsigned max_threads) : max_threads_(max_threads) {}
    ~ThreadPool() { finish(); }

    // Work starts in order, and must not throw.
    void post(std::function<void()> work);
    // Does all the work, and ends the threads. The pool can be used again.
    void finish();

private:
    void serve();

    const unsigned max_threads_;
    std::mutex mutex_;
    std::condition_variable posted_;
    std::deque<std::function<void()>> queue_;
    std::vector<std::thread> threads_;
    std::size_t running_ = 0;
    std::size_t idle_ = 0;
    bool is_finishing_ = false;
};

}  // namespace kiln
