// One connection between an engine and a service, which carries whole messages.
#pragma once

#include "common/file.hpp"
#include "common/transport/address.hpp"
#include "common/transport/keys.hpp"

#include <memory>
#include <vector>

namespace kiln::engine {

class Link {
public:
    using Message = std::vector<std::uint8_t>;
    using Receiver = std::function<void(const Message&)>;

    virtual ~Link() = default;

    // Passes on messages, one at a time, until the connection ends or `receive` throws. Returns the reason.
    virtual std::string run(const Receiver& receive) = 0;
    // These two are for any thread, and never block.
    virtual void send(Message message) = 0;
    virtual void hang_up() = 0;
};

// Either end of a connected stream socket. A larger message than `limit` ends the connection.
std::unique_ptr<Link> local_link(File socket, std::size_t limit);
// The engine's end.
std::unique_ptr<Link> remote_link(const Address& address, const ClientKey& key);

}  // namespace kiln::engine
