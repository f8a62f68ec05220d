// The service's half of engine.fbs, for one connection. Files are read and sent on a thread of its own.
#pragma once

#include "coordinator/service/engine/outbox.hpp"

#include <thread>

namespace kiln::service {

class EngineSession {
public:
    // `send` is called from any thread, and must never wait.
    EngineSession(Service& service, std::function<void(wire::Bytes)> send);
    ~EngineSession();

    // One at a time. Throws an Error if the letter is bad, after which the session should end.
    void receive(const wire::Bytes& letter);

private:
    void place(Outbox::Order order);
    void keep_sending(const std::stop_token& stop);

    Service& service_;
    const std::function<void(wire::Bytes)> send_;
    // Shared with the service's callbacks, which may be running as the session ends.
    const std::shared_ptr<Outbox> outbox_ = std::make_shared<Outbox>();
    std::string platform_;
    std::jthread sender_;  // From the greeting on
};

}  // namespace kiln::service
