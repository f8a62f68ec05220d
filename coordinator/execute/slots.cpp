#include "coordinator/execute/slots.hpp"

#include "common/machine.hpp"

namespace kiln::execute {

void Slots::execute(std::shared_ptr<Action> action, OnOutcome on_outcome) {
    std::call_once(started_, [this] { start(); });
    scheduler_.execute(std::move(action), std::move(on_outcome));
}

void Slots::start() {
    if (options_.local.slots > 0) {
        Site& site = scheduler_.add_site("");
        try {
            scheduler_.open_site(site, local_.emplace(options_.local, notices_.warn),
                                 {.slots = options_.local.slots,
                                  .memory_mib = Resources().total_memory() >> 20,
                                  .labels = options_.local_labels});
        } catch (const std::exception& exception) {
            notices_.warn(fmt::format("going on without local slots: {}", exception.what()));
            scheduler_.close_site(site, exception.what());
        }
    }
    if (options_.farm) farm_.emplace(std::move(*options_.farm), local_.has_value(), scheduler_, notices_);
}

}  // namespace kiln::execute
