// Ctrl-C, and a processor's crash. The state is safe against a crash at any moment, so an interrupt is only
// a tidy one: it saves what has finished and exits with status 130, without waiting for running actions.
// After a processor's crash the command starts again instead, and will isolate it.
#pragma once

#include <functional>

namespace kiln::cli {

// While this lives, an interrupt calls `tidy_up`, before that of any older Interrupt.
class Interrupt {
public:
    enum class Cause { user, crash };

    // Once, before any thread starts.
    static void listen(char** arguments);

    explicit Interrupt(std::function<void(Cause)> tidy_up);
    Interrupt(const Interrupt&) = delete;
    Interrupt& operator=(const Interrupt&) = delete;
    ~Interrupt();

private:
    std::function<void(Cause)> tidy_up_;
    const Interrupt* outer_;
};

// For an interrupt's tidying that may hang, as when it waits for a lock.
void stop_within_moments(std::function<void()> stop);

}  // namespace kiln::cli
