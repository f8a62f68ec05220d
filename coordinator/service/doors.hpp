// The ways into a service. Each listens from when it is opened until it is destroyed, which is after
// Service::stop. Opening one throws an Error if its address cannot be used.
#pragma once

#include "common/transport/address.hpp"
#include "coordinator/service/service.hpp"

namespace kiln::service {

class Door {
public:
    virtual ~Door() = default;

    // For the user: a line for each address that they may need.
    virtual std::vector<std::string> addresses() const = 0;
};

// For `kiln build`, `get` and `why`.
std::unique_ptr<Door> open_command_door(Service& service);

// For engines on this machine; and with an address, for others that have a client key.
struct EngineDoorOptions {
    std::optional<Address> address;
    std::string key_file;  // A worker.key from `kiln keygen`
};
std::unique_ptr<Door> open_engine_door(Service& service, const EngineDoorOptions& options,
                                       build::Observer& log);

// The page and its JSON API.
struct PageDoorOptions {
    std::optional<Address> address;  // Default: loopback
    std::optional<std::string> editor_url;
};
std::unique_ptr<Door> open_page_door(Service& service, const PageDoorOptions& options, build::Observer& log);

}  // namespace kiln::service
