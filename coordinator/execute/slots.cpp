#include "coordinator/execute/slots.hpp"

#include "coordinator/execute/remote_executor.hpp"

namespace kiln::execute {

void Slots::execute(std::shared_ptr<Action> action, OnOutcome on_outcome) {
    std::call_once(started_, [this] { start(); });
    scheduler_.execute(std::move(action), std::move(on_outcome));
}

void Slots::start() {
    const auto add = [this](const std::string& worker, const auto& make_executor) {
        Scheduler::Site& site = scheduler_.add_site(worker);
        const auto gone = [this, &site, worker](const std::string& reason) {
            warn_(fmt::format("going on without {}: {}", worker.empty() ? "local slots" : "worker " + worker,
                              reason));
            scheduler_.close_site(site, reason);
        };
        try {
            executors_.push_back(make_executor(site, gone));
        } catch (const std::exception& exception) {
            gone(exception.what());
        }
    };
    if (options_.local.slots > 0) {
        add("", [this](Scheduler::Site& site, const auto& /*gone*/) {
            auto local = std::make_unique<LocalExecutor>(options_.local, warn_);
            scheduler_.open_site(site, *local, options_.local.slots);
            return local;
        });
    }
    for (const Address& address : options_.workers) {
        add(address.text(), [&](Scheduler::Site& site, const auto& gone) {
            const auto ready = [this, &site](RemoteExecutor& remote, unsigned slots) {
                scheduler_.open_site(site, remote, slots);
            };
            const auto declines_tools = [this, &site, &address](const std::string& reason) {
                if (scheduler_.close_site_to_tools(site, "it declines tools: " + reason))
                    warn_(fmt::format("worker {} declines tools: {}", address.text(), reason));
            };
            return std::make_unique<RemoteExecutor>(address, options_.keys,
                                                    RemoteExecutor::Events{ready, gone, declines_tools});
        });
    }
}

}  // namespace kiln::execute
