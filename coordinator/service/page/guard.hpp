// Who may use the page: keeps out other users of the machine, and other sites in the user's browser.
#pragma once

#include "common/transport/http_server.hpp"

namespace kiln::service::page {

// For every response.
HttpServer::Headers protective_headers();

class Guard {
public:
    // Makes a new token.
    explicit Guard(const Address& address);

    const std::string& token() const { return token_; }
    bool is_loopback() const { return is_loopback_; }

    // These throw a Refusal. The first is about the Host and Origin headers.
    void check_site(const HttpServer::Request& request) const;
    void check_token(const HttpServer::Request& request) const;

private:
    bool is_own_host(const std::string& host) const;

    std::string token_;
    std::string host_;
    bool is_loopback_;
};

}  // namespace kiln::service::page
