// Answers HTTP GET requests with small pages, on a thread of its own.
#pragma once

#include "common/transport/address.hpp"

#include <functional>
#include <memory>

namespace kiln {

class HttpServer {
public:
    struct Page {
        unsigned status = 200;
        std::string type;
        std::string body;
    };
    // Gets the path without its query.
    using Handler = std::function<Page(std::string_view path)>;

    // Throws an Error if the address cannot be used.
    HttpServer(const Address& address, Handler handler);
    ~HttpServer();

    std::uint16_t port() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace kiln
