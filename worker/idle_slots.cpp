#include "worker/idle_slots.hpp"

#include <algorithm>

namespace kiln::worker {

IdleSlots::Loan::~Loan() {
    if (held_ == 0) return;
    const std::scoped_lock lock(slots_.mutex_);
    slots_.lent_ -= held_;
}

unsigned IdleSlots::Loan::borrow(unsigned wanted) {
    const unsigned own = std::min(wanted, spare_own_slots_);
    const unsigned free = slots_.count_free_();
    const std::scoped_lock lock(slots_.mutex_);
    const unsigned lent_to_others = slots_.lent_ - held_;
    held_ = std::min(wanted - own, free - std::min(free, lent_to_others));
    slots_.lent_ = lent_to_others + held_;
    return own + held_;
}

}  // namespace kiln::worker
