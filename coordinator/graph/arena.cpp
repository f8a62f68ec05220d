#include "coordinator/graph/arena.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>

// Debian's oneTBB is not instrumented, so ThreadSanitizer cannot see that it orders a task after its
// creation. This file is left uninstrumented too, and states that order itself.
#ifdef KILN_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#define KILN_HAPPENS_BEFORE __tsan_release
#define KILN_HAPPENS_AFTER __tsan_acquire
#else
#define KILN_HAPPENS_BEFORE(address)
#define KILN_HAPPENS_AFTER(address)
#endif

namespace kiln::graph {

// No place is kept for the calling thread, which only waits.
struct Arena::Threads {
    explicit Threads(unsigned count)
        : limit(tbb::global_control::max_allowed_parallelism, count + 1), arena(static_cast<int>(count), 0) {}

    tbb::global_control limit;
    tbb::task_arena arena;
};

Arena::Arena(unsigned threads) : threads_(std::make_unique<Threads>(threads)) {}

Arena::~Arena() = default;

void Arena::enqueue(void (*function)(void*), void* argument) {
    KILN_HAPPENS_BEFORE(argument);
    threads_->arena.enqueue([function, argument] {
        KILN_HAPPENS_AFTER(argument);
        function(argument);
    });
}

}  // namespace kiln::graph
