#include "coordinator/execute/worker_link.hpp"

#include "common/machine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace kiln::execute {

WorkerLink::WorkerLink(const Address& address, const ClientKey& key, Handlers handlers)
    : handlers_(std::move(handlers)),
      channel_([this](wire::Bytes bytes) { socket_->send({}, std::move(bytes)); }),
      socket_(Socket::connect(
          address, key,
          {.message = [this](const auto& /*peer*/, const auto& bytes) { receive(bytes); },
           .lost = [this](const auto& /*peer*/, const auto& reason) { end(reason, true); }})) {}

void WorkerLink::close(const std::string& reason) {
    channel_.close(reason);
    socket_.reset();
}

void WorkerLink::receive(const wire::Bytes& bytes) {
    try {
        std::optional<Channel::Request> request = channel_.receive(bytes);
        if (!request || channel_.is_closed()) return;
        if (const wire::RefusalT* farewell = request->body.AsRefusal()) return end(farewell->reason, false);
        handlers_.request(std::move(*request));
    } catch (const Error& error) {
        end(error.what(), true);
    }
}

void WorkerLink::end(const std::string& reason, bool is_sudden) {
    if (!channel_.is_closed()) handlers_.ended(reason, is_sudden);
    channel_.close(reason);
}

std::optional<std::string> find_misfit(const wire::WelcomeT& worker, unsigned cpu_level) {
    // The first with all the calls that a sandbox needs.
    constexpr const char* oldest_kernel = "5.12";
    if (worker.machine != machine_type())
        return fmt::format("its processor is {}, not {}", worker.machine, machine_type());
    if (strverscmp(worker.kernel.c_str(), oldest_kernel) < 0)
        return fmt::format("its kernel is Linux {}, and actions need {} or later", worker.kernel,
                           oldest_kernel);
    // Binaries do not say what they need, and any of them may have been compiled for this very machine.
    for (unsigned level = 2; level <= cpu_level; ++level) {
        std::vector<std::string> missing = cpu_features(level);
        std::erase_if(missing, [&](const std::string& feature) {
            return std::ranges::count(worker.features, feature) > 0;
        });
        if (missing.empty()) continue;
        return fmt::format(
            "its processor lacks {}, which this machine's programs may use; if none is compiled for "
            "x86-64-v{}, set `cpu_level = {}` under [farm]",
            fmt::join(missing, ", "), level, level - 1);
    }
    return std::nullopt;
}

}  // namespace kiln::execute
