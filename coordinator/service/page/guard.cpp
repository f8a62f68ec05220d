#include "coordinator/service/page/guard.hpp"

#include "common/digest.hpp"
#include "common/machine.hpp"
#include "common/text.hpp"
#include "coordinator/service/page/call.hpp"

#include <openssl/crypto.h>
#include <openssl/rand.h>

namespace kiln::service::page {
namespace {

bool is_loopback_number(const Address& address) {
    return address.is_numeric() && (address.host.starts_with("127.") || address.host == "[::1]");
}

std::string header_of(const HttpServer::Request& request, const std::string& name) {
    const auto found = request.headers.find(name);
    return found == request.headers.end() ? "" : found->second;
}

}  // namespace

HttpServer::Headers protective_headers() {
    return {{"Content-Security-Policy",
             "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
             "img-src 'self' blob:; media-src blob:; base-uri 'none'; form-action 'none'; "
             "frame-ancestors 'none'; require-trusted-types-for 'script'"},
            {"X-Content-Type-Options", "nosniff"},
            {"Referrer-Policy", "no-referrer"},
            {"Cross-Origin-Resource-Policy", "same-origin"},
            {"Cache-Control", "no-store"}};
}

Guard::Guard(const Address& address)
    : host_(fold_case(address.host)), is_loopback_(is_loopback_number(address.resolved().front())) {
    Digest random;
    if (RAND_bytes(reinterpret_cast<unsigned char*>(random.words.data()), sizeof random.words) != 1)
        throw Error("cannot make a token for the page: the system gives no random numbers");
    token_ = random.hex().substr(0, 32);
}

// Another site can point a name of its own at this machine, but not a number.
bool Guard::is_own_host(const std::string& host) const {
    if (host.empty()) return false;
    if (host == "localhost" || host == host_ || is_loopback_number({host})) return true;
    return !is_loopback_ && (Address{host}.is_numeric() || host == fold_case(host_name()));
}

void Guard::check_site(const HttpServer::Request& request) const {
    // The port is not compared, so that the page works through a tunnel.
    const std::string site = fold_case(header_of(request, "host"));
    const std::size_t last = site.find_last_not_of("0123456789");
    if (!is_own_host(last != std::string::npos && site[last] == ':' ? site.substr(0, last) : site))
        throw Refusal(403, "the Host header does not name this service; use the address that it printed");
    const std::string origin = fold_case(header_of(request, "origin"));
    if (request.headers.contains("origin") && origin != "http://" + site && origin != "https://" + site)
        throw Refusal(403, "requests from other sites are refused");
}

void Guard::check_token(const HttpServer::Request& request) const {
    const std::string given = header_of(request, "authorization");
    const std::string wanted = "Bearer " + token_;
    if (given.size() != wanted.size() || CRYPTO_memcmp(given.data(), wanted.data(), wanted.size()) != 0)
        throw Refusal(401,
                      "this needs `Authorization: Bearer TOKEN`, with the token that `kiln serve` printed");
}

}  // namespace kiln::service::page
