// Carries out a BuildOrder.
#pragma once

#include "coordinator/service/task.hpp"

namespace kiln::service {

class BuildTask final : public Task {
public:
    BuildTask(const Household& household, BuildOrder order)
        : household_(household), order_(std::move(order)) {}

    bool is_urgent() const override { return order_.is_get; }
    bool is_cancelled() const override { return order_.cancelled.stop_requested(); }
    bool follows_changes() const override { return order_.repeats && !is_declined_; }
    build::Observer& observer() override { return audience_; }
    void perform(Resident& resident) override;
    void fail(std::exception_ptr error) override;

    std::optional<std::stop_callback<std::function<void()>>> on_cancel;

private:
    // How a repeating order's last round left things.
    struct LastRound {
        std::uint64_t opening = 0;
        std::uint64_t edits = 0;
        std::vector<NodeId> targets;
    };

    bool has_nothing_new(const Resident& resident) const;

    const Household& household_;
    const BuildOrder order_;
    Audience audience_{household_, order_};
    std::unique_ptr<build::Activities> activities_;  // Of a round that was set aside
    std::uint64_t opening_ = 0;
    std::optional<LastRound> last_round_;
    std::string last_error_;
    std::atomic<bool> is_declined_ = false;
};

}  // namespace kiln::service
