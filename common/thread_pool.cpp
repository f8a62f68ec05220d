#include "common/thread_pool.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

namespace kiln {

struct ThreadPool::Threads : boost::asio::thread_pool {
    using thread_pool::thread_pool;
};

ThreadPool::ThreadPool(unsigned threads) : threads_(std::make_unique<Threads>(threads)) {}

ThreadPool::~ThreadPool() {
    threads_->join();
}

void ThreadPool::post(std::function<void()> work) {
    boost::asio::post(*threads_, std::move(work));
}

}  // namespace kiln
