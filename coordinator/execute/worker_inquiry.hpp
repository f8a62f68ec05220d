// Asks one worker for its status, again and again, without waiting for one that is slow.
#pragma once

#include "coordinator/execute/farm_report.hpp"
#include "coordinator/execute/worker_link.hpp"

namespace kiln::execute {

class WorkerInquiry {
public:
    explicit WorkerInquiry(std::string name) : report_{std::move(name), std::nullopt, "connecting"} {}

    void ask(const std::string& address, const ClientKey& key);
    const WorkerReport& report(std::chrono::steady_clock::time_point deadline);

private:
    WorkerReport report_;
    std::optional<WorkerLink> link_;
    std::future<wire::Message> reply_;
};

}  // namespace kiln::execute
