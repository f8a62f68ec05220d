#include "coordinator/cli/interrupt.hpp"

#include "common/process.hpp"

#include <cstdlib>
#include <mutex>

namespace kiln::cli {
namespace {

std::mutex mutex;
const Interrupt* innermost = nullptr;

}  // namespace

void Interrupt::listen() {
    on_stop_signal([] {
        // Never released, so the objects that the callbacks use cannot be destroyed under them.
        mutex.lock();
        for (const Interrupt* interrupt = innermost; interrupt != nullptr; interrupt = interrupt->outer_) {
            run_program("kiln", [&] { return interrupt->tidy_up_(), 0; });
        }
        std::_Exit(130);
    });
}

Interrupt::Interrupt(std::function<void()> tidy_up) : tidy_up_(std::move(tidy_up)) {
    const std::scoped_lock lock(mutex);
    outer_ = std::exchange(innermost, this);
}

Interrupt::~Interrupt() {
    const std::scoped_lock lock(mutex);
    innermost = outer_;
}

}  // namespace kiln::cli
