#include "common/transport/address.hpp"

#include "common/error.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

#include <charconv>

namespace kiln {

Address Address::parse(std::string_view text) {
    const std::size_t colon = text.rfind(':');
    if (colon != std::string_view::npos && colon > 0) {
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

Address Address::resolved() const {
    if (is_ipv6() || host == "*") return *this;
    using boost::asio::ip::tcp;
    boost::asio::io_context context;
    boost::system::error_code error;
    const auto found = tcp::resolver(context).resolve(host, "", tcp::resolver::flags(), error);
    if (error) throw Error("cannot find the host '{}': {}", host, error.message());
    for (const auto& entry : found) {
        if (entry.endpoint().address().is_v4()) return {entry.endpoint().address().to_string(), port};
    }
    return {fmt::format("[{}]", found.begin()->endpoint().address().to_string()), port};
}

}  // namespace kiln
