// A build's local and remote slots as one executor. Nothing starts or connects until an action must run.
#pragma once

#include "common/transport/address.hpp"
#include "common/transport/keys.hpp"
#include "coordinator/execute/local_executor.hpp"
#include "coordinator/execute/scheduler.hpp"

namespace kiln::execute {

struct SlotOptions {
    LocalOptions local;
    std::vector<Address> workers;
    Keys keys;
};

class Slots final : public Executor {
public:
    Slots(SlotOptions options, const std::map<std::string, std::uint32_t>& pools, Warn warn)
        : options_(std::move(options)), warn_(std::move(warn)), scheduler_(pools) {}

    void execute(std::shared_ptr<Action> action, OnOutcome on_outcome) override;

private:
    void start();

    SlotOptions options_;
    Warn warn_;
    Scheduler scheduler_;
    std::once_flag started_;
    std::vector<std::unique_ptr<Executor>> executors_;
};

}  // namespace kiln::execute
