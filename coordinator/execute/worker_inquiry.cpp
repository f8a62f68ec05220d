#include "coordinator/execute/worker_inquiry.hpp"

namespace kiln::execute {

void WorkerInquiry::ask(const std::string& address, const ClientKey& key) {
    if (reply_.valid()) return;
    if (!link_ || link_->channel().is_closed()) {
        link_.emplace(Address::parse(address), key,
                      WorkerLink::Handlers{[](const auto&...) {}, [](const auto&...) {}});
        link_->start();
    }
    wire::InquiryT inquiry;
    inquiry.version = wire::protocol_version;
    reply_ = link_->channel().call(wire::message(inquiry));
}

const WorkerReport& WorkerInquiry::report(std::chrono::steady_clock::time_point deadline) {
    if (reply_.wait_until(deadline) != std::future_status::ready) {
        if (std::exchange(report_.status, std::nullopt)) report_.problem = "it is slow to answer";
        return report_;
    }
    try {
        report_.status = wire::expect<wire::WorkerStatusT>(reply_.get());
    } catch (const Error& error) {
        report_ = {report_.name, std::nullopt, error.what()};
    }
    return report_;
}

}  // namespace kiln::execute
