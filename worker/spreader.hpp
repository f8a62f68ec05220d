// Runs a processor's parallel loops on its own thread and on as many more as there are idle slots.
#pragma once

#include "worker/idle_slots.hpp"

#include <kiln/abi.h>

#include <chrono>

namespace kiln::worker {

class Spreader {
public:
    explicit Spreader(SlotLender& lender) : lender_(lender) {}

    void run(std::size_t count, kiln_task task, void* user) noexcept;

private:
    SlotLender& lender_;
    std::chrono::steady_clock::time_point next_request_;
};

}  // namespace kiln::worker
