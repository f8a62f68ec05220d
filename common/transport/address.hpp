// HOST:PORT, as users write it. An IPv6 host goes in brackets.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace kiln {

struct Address {
    std::string host;
    std::uint16_t port = 0;

    // Throws a UsageError.
    static Address parse(std::string_view text);

    std::string text() const;
    // The same with a numeric host, IPv4 if the name has both kinds. Throws an Error.
    Address resolved() const;
    bool is_ipv6() const { return host.starts_with('['); }
};

}  // namespace kiln
