// HOST:PORT, as users write it. An IPv6 host goes in brackets.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace kiln {

struct Address {
    std::string host;
    std::uint16_t port = 0;

    // Throws a UsageError.
    static Address parse(std::string_view text);

    std::string text() const;
    // The same with each numeric host that the name has; only the IPv4 ones if it has both kinds.
    // Throws an Error.
    std::vector<Address> resolved() const;
    bool is_numeric() const;
    bool is_ipv6() const { return host.starts_with('['); }
};

}  // namespace kiln
