#include "common/transport/address.hpp"

#include "common/error.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

#include <charconv>

namespace kiln {

Address Address::parse(std::string_view text) {
    const std::size_t colon = text.rfind(':');
    if (colon != std::string_view::npos && colon > 0 &&
        text.find_first_of(" \t;,/") == std::string_view::npos) {
        Address address{.host = std::string(text.substr(0, colon))};
        const char* end = text.data() + text.size();
        const auto [stop, error] = std::from_chars(text.data() + colon + 1, end, address.port);
        if (error == std::errc() && stop == end) return address;
    }
    throw UsageError("'{}' is not an address: expected HOST:PORT", text);
}

std::string Address::text() const {
    return fmt::format("{}:{}", host, port);
}

std::vector<Address> Address::resolved() const {
    if (is_numeric()) return {*this};
    using boost::asio::ip::tcp;
    boost::asio::io_context context;
    boost::system::error_code error;
    const auto found = tcp::resolver(context).resolve(host, "", tcp::resolver::flags(), error);
    if (error) throw Error("cannot find the host '{}': {}", host, error.message());
    std::vector<Address> old_kind;
    std::vector<Address> new_kind;
    for (const auto& entry : found) {
        const boost::asio::ip::address number = entry.endpoint().address();
        if (number.is_v4()) old_kind.push_back({number.to_string(), port});
        if (number.is_v6()) new_kind.push_back({fmt::format("[{}]", number.to_string()), port});
    }
    return old_kind.empty() ? new_kind : old_kind;
}

bool Address::is_numeric() const {
    return is_ipv6() || host == "*" || host.find_first_not_of("0123456789.") == std::string::npos;
}

}  // namespace kiln
