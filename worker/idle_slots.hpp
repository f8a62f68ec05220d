// Lends a machine's idle slots to actions that can use more cores. A loan keeps no other action from
// starting; the borrower asks again every few milliseconds, and then finds that the slot has gone.
#pragma once

#include <functional>
#include <mutex>

namespace kiln::worker {

class SlotLender {
public:
    virtual ~SlotLender() = default;

    // How many threads the action may run besides its own, up to `wanted`. This replaces its earlier loan.
    virtual unsigned borrow(unsigned wanted) = 0;
};

class IdleSlots {
public:
    // One action's. It ends with this object.
    class Loan final : public SlotLender {
    public:
        // `own_slots` are the action's `cpus`, which it may always use.
        Loan(IdleSlots& slots, unsigned own_slots) : slots_(slots), spare_own_slots_(own_slots - 1) {}
        Loan(const Loan&) = delete;
        Loan& operator=(const Loan&) = delete;
        ~Loan() override;

        unsigned borrow(unsigned wanted) override;

    private:
        IdleSlots& slots_;
        const unsigned spare_own_slots_;
        unsigned held_ = 0;
    };

    explicit IdleSlots(std::function<unsigned()> count_free) : count_free_(std::move(count_free)) {}

private:
    std::function<unsigned()> count_free_;
    std::mutex mutex_;
    unsigned lent_ = 0;
};

}  // namespace kiln::worker
