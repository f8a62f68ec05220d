// The farm daemon: listens for coordinators, and shares one machine's slots among them.
#pragma once

#include "common/transport/socket.hpp"
#include "worker/daemon/client.hpp"

#include <map>

namespace kiln::worker {

class Daemon {
public:
    Daemon(const Address& address, const Keys& keys, const std::string& folder, unsigned slot_count);
    // Ends all actions; their coordinators run them elsewhere.
    ~Daemon();

    std::uint16_t port() const { return socket_->port(); }

private:
    void receive(const Socket::Peer& peer, const wire::Bytes& bytes);
    void drop(const Socket::Peer& peer);

    Site site_;
    std::mutex mutex_;
    std::map<Socket::Peer, std::shared_ptr<Client>> clients_;
    bool stopping_ = false;
    ThreadPool reaper_{1};
    std::unique_ptr<Socket> socket_;
};

}  // namespace kiln::worker
