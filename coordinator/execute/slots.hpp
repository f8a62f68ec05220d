// A build's local and remote slots as one executor. Nothing starts or connects until an action must run.
#pragma once

#include "coordinator/execute/farm.hpp"
#include "coordinator/execute/local_executor.hpp"

namespace kiln::execute {

struct SlotOptions {
    LocalOptions local;
    std::vector<std::string> local_labels;
    std::optional<FarmOptions> farm;
};

class Slots final : public Executor {
public:
    Slots(SlotOptions options, const std::map<std::string, std::uint32_t>& pools, Notices notices)
        : options_(std::move(options)), notices_(std::move(notices)), scheduler_(pools) {}

    void execute(std::shared_ptr<Action> action, OnOutcome on_outcome) override;
    void withdraw(const std::function<bool(const Action&)>& is_unwanted) { scheduler_.withdraw(is_unwanted); }

private:
    void start();

    SlotOptions options_;
    Notices notices_;
    Scheduler scheduler_;
    std::once_flag started_;
    std::optional<LocalExecutor> local_;
    std::optional<Farm> farm_;
};

}  // namespace kiln::execute
