// A plugin loaded into this process.
#pragma once

#include "common/wire.hpp"

#include <kiln/abi.h>

#include <span>
#include <string>

namespace kiln::worker {

class Plugin {
public:
    // Throws an Error that names the file. A plugin is never unloaded: few libraries survive that.
    explicit Plugin(const std::string& path);

    const kiln_processor& processor(std::string_view name) const;
    wire::PluginT describe() const;

private:
    std::span<const kiln_processor> processors_;
};

}  // namespace kiln::worker
