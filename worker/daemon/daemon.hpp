// The farm daemon: admits coordinators, and tells each how much of this machine it may count on.
#pragma once

#include "common/ticker.hpp"
#include "common/transport/socket.hpp"
#include "worker/daemon/client.hpp"

#include <map>

namespace kiln::worker {

class Daemon {
public:
    struct State {
        wire::WorkerStatusT status;
        Site::Health health;
        double busy_seconds = 0;
    };

    Daemon(Site& site, const Address& address, std::string key_file);
    // Ends all actions; their coordinators run them elsewhere.
    ~Daemon();

    std::uint16_t port() const { return socket_->port(); }
    State state();
    // Its coordinators then leave as soon as they have the last results.
    void drain();
    bool has_clients();

private:
    struct Connection {
        std::string key;
        std::string host;
        std::shared_ptr<Client> client;  // Once it has said hello
    };

    bool admits(const std::string& key, const std::string& host);
    void receive(const Socket::Peer& peer, const wire::Bytes& bytes);
    void send(const Socket::Peer& peer, wire::Bytes bytes);
    void start_ticking();
    void tick();
    // These need the mutex.
    void greet(const Socket::Peer& peer, Connection& connection, const wire::Bytes& bytes);
    void drop(const Socket::Peer& peer, const std::string& reason);
    void make_offers();
    void reload_key();
    State current_state();

    Site& site_;
    const std::string key_file_;
    std::mutex mutex_;
    Stamp key_stamp_ = Stamp::untrusted;
    WorkerKey key_;
    const std::string no_tools_;
    Site::Health health_;
    bool is_stopping_ = false;
    std::map<Socket::Peer, Connection> connections_;
    std::chrono::steady_clock::time_point next_refusal_logged_;
    ThreadPool reapers_{4};
    std::unique_ptr<Socket> socket_;
    std::optional<Ticker> ticker_;
};

}  // namespace kiln::worker
