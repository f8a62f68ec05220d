// A service as a source: it follows each asset's changes, and connects again whenever it has to.
#pragma once

#include "vfs/runtime/link.hpp"
#include "vfs/runtime/source.hpp"

namespace kiln::runtime {

struct ServiceOptions {
    std::string label;  // Starts messages about the connection
    std::string platform;
    // Called on the source's thread. May throw.
    std::function<std::unique_ptr<engine::Link>()> connect;
    // Called through the inbox, and never once the source is gone. The problem is empty on connecting.
    std::function<void(const std::string& problem)> on_connection;
};

std::unique_ptr<Source> open_service(ServiceOptions options, Inbox& inbox);

}  // namespace kiln::runtime
