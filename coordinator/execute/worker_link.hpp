// A connection to one worker, with requests going both ways.
#pragma once

#include "common/transport/channel.hpp"
#include "common/transport/socket.hpp"

namespace kiln::execute {

class WorkerLink {
public:
    // Called on the link's thread, which they must not hold up.
    struct Handlers {
        std::function<void(Channel::Request)> request;  // May throw an Error, which ends the link
        // `is_sudden` unless the worker gave the reason itself. The channel closes afterwards.
        std::function<void(const std::string& reason, bool is_sudden)> ended;
    };

    WorkerLink(const Address& address, const ClientKey& key, Handlers handlers);
    ~WorkerLink() { close("the build is over"); }

    // Connects in the background.
    void start() { socket_->start(); }
    Channel& channel() { return channel_; }
    // No handler runs once this returns. Not for the link's own thread.
    void close(const std::string& reason);

private:
    void receive(const wire::Bytes& bytes);
    void end(const std::string& reason, bool is_sudden);

    Handlers handlers_;
    Channel channel_;
    std::unique_ptr<Socket> socket_;
};

// Why programs from this machine might not run as they do here, or nothing if they would.
std::optional<std::string> find_misfit(const wire::WelcomeT& worker, unsigned cpu_level);

}  // namespace kiln::execute
