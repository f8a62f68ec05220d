#include "coordinator/cli/interrupt.hpp"

#include "common/environment.hpp"
#include "common/process.hpp"
#include "coordinator/execute/quarantine.hpp"

#include <unistd.h>

#include <cstdlib>
#include <future>
#include <mutex>

namespace kiln::cli {
namespace {

std::mutex mutex;
const Interrupt* innermost = nullptr;

}  // namespace

void Interrupt::listen(char** arguments) {
    const auto stop = [arguments](int signal) {
        const Cause cause = signal == execute::Quarantine::crash_signal() ? Cause::crash : Cause::user;
        // Never released, so the objects that the callbacks use cannot be destroyed under them.
        mutex.lock();
        for (const Interrupt* interrupt = innermost; interrupt != nullptr; interrupt = interrupt->outer_) {
            run_program("kiln", [&] { return interrupt->tidy_up_(cause), 0; });
        }
        if (cause == Cause::crash) execve("/proc/self/exe", arguments, user_environment());
        std::_Exit(cause == Cause::crash ? 1 : 130);
    };
    on_stop_signal(stop, execute::Quarantine::crash_signal());
}

void stop_within_moments(std::function<void()> stop) {
    std::packaged_task task(std::move(stop));
    const std::future<void> stopped = task.get_future();
    std::thread(std::move(task)).detach();
    stopped.wait_for(std::chrono::milliseconds(1500));
}

Interrupt::Interrupt(std::function<void(Cause)> tidy_up) : tidy_up_(std::move(tidy_up)) {
    const std::scoped_lock lock(mutex);
    outer_ = std::exchange(innermost, this);
}

Interrupt::~Interrupt() {
    const std::scoped_lock lock(mutex);
    innermost = outer_;
}

}  // namespace kiln::cli
