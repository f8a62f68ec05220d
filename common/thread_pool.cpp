#include "common/thread_pool.hpp"

#include <utility>

namespace kiln {

void ThreadPool::post(std::function<void()> work) {
    const std::scoped_lock lock(mutex_);
    queue_.push_back(std::move(work));
    if (queue_.size() > idle_ && running_ < max_threads_) {
        threads_.emplace_back([this] { serve(); });
        ++running_;
    } else {
        posted_.notify_one();
    }
}

void ThreadPool::finish() {
    std::unique_lock lock(mutex_);
    is_finishing_ = true;
    posted_.notify_all();
    while (!threads_.empty()) {
        std::vector<std::thread> ending = std::exchange(threads_, {});
        lock.unlock();
        for (std::thread& thread : ending) thread.join();
        lock.lock();
    }
    is_finishing_ = false;
}

void ThreadPool::serve() {
    std::unique_lock lock(mutex_);
    for (;;) {
        ++idle_;
        posted_.wait(lock, [this] { return is_finishing_ || !queue_.empty(); });
        --idle_;
        if (queue_.empty()) break;
        std::function<void()> work = std::move(queue_.front());
        queue_.pop_front();
        lock.unlock();
        std::exchange(work, nullptr)();
        lock.lock();
    }
    --running_;
}

}  // namespace kiln
