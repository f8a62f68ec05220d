// An encrypted, mutually authenticated ZeroMQ socket, served by a thread of its own.
#pragma once

#include "common/transport/address.hpp"
#include "common/transport/keys.hpp"
#include "common/wire.hpp"

#include <functional>
#include <memory>
#include <string>

namespace kiln {

class Socket {
public:
    // Identifies one connection to a listening socket. A connecting socket's only peer is empty.
    using Peer = std::string;

    // The reason for a loss that this process has caused, by being stopped or put to sleep.
    static constexpr std::string_view after_own_pause =
        "the connection was lost while this process was suspended";

    // Called on the socket's thread, which they must not hold up.
    struct Handlers {
        std::function<void(const Peer&, const wire::Bytes&)> message;
        // The peer is gone for good, or could not be reached.
        std::function<void(const Peer&, const std::string& reason)> lost;
    };

    // The same, for a listening socket. `key` is a client's public one, and `host` where it connects from.
    struct Door {
        std::function<bool(const std::string& key, const std::string& host)> admits;
        // Before the peer's first message.
        std::function<void(const Peer&, const std::string& key, const std::string& host)> entered;
    };

    // Throws an Error if the address cannot be used.
    static std::unique_ptr<Socket> listen(const Address& address, const std::string& secret, Door door,
                                          Handlers handlers);
    // Talks only to the workers that the key names. Tries for a few seconds, in the background.
    static std::unique_ptr<Socket> connect(const Address& address, const ClientKey& key, Handlers handlers);

    // No handler runs once this returns.
    virtual ~Socket() = default;

    // Handlers run only after this.
    virtual void start() = 0;
    // From any thread; never blocks. Senders bound what is queued, by asking for data a chunk at a time.
    virtual void send(const Peer& peer, wire::Bytes bytes) = 0;
    // The port, which a listening socket may have picked.
    virtual std::uint16_t port() const = 0;
};

}  // namespace kiln
