// A oneTBB arena behind a plain function call.
#pragma once

#include <memory>

namespace kiln::graph {

class Arena {
public:
    explicit Arena(unsigned threads);
    ~Arena();

    void enqueue(void (*function)(void*), void* argument);

private:
    struct Threads;
    std::unique_ptr<Threads> threads_;
};

}  // namespace kiln::graph
