// Ctrl-C. The state is safe against a crash at any moment, so an interrupt is only a tidy one: it saves
// what has finished and exits with status 130, without waiting for running actions.
#pragma once

#include <functional>

namespace kiln::cli {

// While this lives, an interrupt calls `tidy_up`, before that of any older Interrupt.
class Interrupt {
public:
    // Once, before any thread starts.
    static void listen();

    explicit Interrupt(std::function<void()> tidy_up);
    Interrupt(const Interrupt&) = delete;
    Interrupt& operator=(const Interrupt&) = delete;
    ~Interrupt();

private:
    std::function<void()> tidy_up_;
    const Interrupt* outer_;
};

}  // namespace kiln::cli
