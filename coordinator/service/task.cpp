#include "coordinator/service/task.hpp"

namespace kiln::service {

template <class Tell>
void Audience::tell_all(const Tell& tell) {
    if (order_.witness) tell(*order_.witness);
    if (has_begun_ && further_) tell(*further_);
}

void Audience::begin(bool has_several_platforms) {
    if (has_begun_) return;
    const std::scoped_lock lock(mutex_);
    if (has_begun_) return;
    further_ = household_.make_witness ? household_.make_witness(order_) : nullptr;
    if (further_) further_->began(has_several_platforms);
    if (order_.witness) order_.witness->began(has_several_platforms);
    has_begun_ = true;
}

void Audience::finish(const BuildEnd& end) {
    // So that an order which fails at once is on record too.
    if (!has_begun_ && end.error && order_.origin != BuildOrder::Origin::assets) begin(false);
    tell_all([&](Witness& witness) { witness.finished(end); });
    has_begun_ = false;
}

void Audience::note(const std::string& message) {
    if (!order_.witness) household_.log.note(message);
    tell_all([&](Witness& witness) { witness.note(message); });
}

void Audience::warn(const std::string& message) {
    if (!order_.witness) household_.log.warn(message);
    tell_all([&](Witness& witness) { witness.warn(message); });
}

// Work on assets is a build only once there is something to run.
void Audience::queued(build::ActionName action, std::chrono::microseconds last_duration) {
    begin(true);
    tell_all([&](Witness& witness) { witness.queued(action, last_duration); });
}

void Audience::started(build::ActionName action, std::string_view worker) {
    tell_all([&](Witness& witness) { witness.started(action, worker); });
}

void Audience::stopped(build::ActionName action) {
    tell_all([&](Witness& witness) { witness.stopped(action); });
}

void Audience::ended(const build::ActionEnd& end) {
    tell_all([&](Witness& witness) { witness.ended(end); });
}

std::string message_of(const std::exception_ptr& error) {
    try {
        std::rethrow_exception(error);
    } catch (const std::exception& exception) {
        return exception.what();
    }
}

}  // namespace kiln::service
