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

    // Called on the socket's thread, which they must not hold up.
    struct Handlers {
        std::function<void(const Peer&, const wire::Bytes&)> message;
        // The peer is gone for good, or could not be reached.
        std::function<void(const Peer&, const std::string& reason)> lost;
    };

    // Admits only the clients that `keys` trusts. Throws an Error if the address cannot be used.
    static std::unique_ptr<Socket> listen(const Address& address, const Keys& keys, Handlers handlers);
    // Talks only to the worker key that `keys` trusts. Tries for a few seconds, in the background.
    static std::unique_ptr<Socket> connect(const Address& address, const Keys& keys, Handlers handlers);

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
