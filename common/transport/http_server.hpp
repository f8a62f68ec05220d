// Answers HTTP requests, one a connection, on a thread of its own.
#pragma once

#include "common/file.hpp"
#include "common/transport/address.hpp"

#include <functional>
#include <map>
#include <memory>
#include <stop_token>

namespace kiln {

class HttpServer {
public:
    using Headers = std::map<std::string, std::string>;

    struct Request {
        std::string method;  // GET in place of HEAD
        std::string path;
        std::string query;  // Still encoded
        Headers headers;    // By lower-case name. Repeated ones are joined with commas
        std::string body;
        std::stop_token ended;  // Once it is answered, or the client has gone
    };
    struct Page {
        unsigned status = 200;
        std::string type;
        std::string body;
        Headers headers;
        std::shared_ptr<const File> file;  // In place of the body, a piece at a time
    };
    // For any thread, even after the server is gone. Never waits. Only the first call counts.
    using Reply = std::function<void(Page)>;
    // Called on the server's thread, which it must not hold up.
    using Handler = std::function<void(Request, Reply)>;

    // For a server that only has pages to GET, which it makes at once from their paths.
    static Handler of_pages(std::function<Page(std::string_view path)> page_at);

    // Throws an Error if the address cannot be used.
    HttpServer(const Address& address, Handler handler);
    ~HttpServer();

    std::uint16_t port() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace kiln
