#include "worker/daemon/daemon.hpp"

namespace kiln::worker {

Daemon::Daemon(const Address& address, const Keys& keys, const std::string& folder, unsigned slot_count)
    : site_(folder, slot_count),
      socket_(
          Socket::listen(address, keys,
                         {.message = [this](const auto& peer, const auto& bytes) { receive(peer, bytes); },
                          .lost = [this](const auto& peer, const auto& /*reason*/) { drop(peer); }})) {
    socket_->start();
}

Daemon::~Daemon() {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
    for (const auto& [peer, client] : clients_) client->disconnect();
    clients_.clear();
}

void Daemon::receive(const Socket::Peer& peer, const wire::Bytes& bytes) {
    try {
        const std::scoped_lock lock(mutex_);
        if (stopping_) return;
        if (!clients_.contains(peer)) {
            clients_.emplace(peer, std::make_shared<Client>(site_, [this, peer](wire::Bytes reply) {
                                 socket_->send(peer, std::move(reply));
                             }));
        }
        clients_.at(peer)->receive(bytes);
    } catch (const std::exception& exception) {
        fmt::print(stderr, "kiln-worker: dropped a coordinator: {}\n", exception.what());
        drop(peer);
    }
}

void Daemon::drop(const Socket::Peer& peer) {
    const std::scoped_lock lock(mutex_);
    auto entry = clients_.extract(peer);
    if (!entry) return;
    entry.mapped()->disconnect();
    // A client waits for its actions to end, which the socket's thread cannot afford.
    reaper_.post([client = std::move(entry.mapped())]() mutable { client.reset(); });
}

}  // namespace kiln::worker
