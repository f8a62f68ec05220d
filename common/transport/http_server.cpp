#include "common/transport/http_server.hpp"

#include "common/error.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include <thread>

namespace kiln {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::chrono::seconds patience(5);
// Whoever can reach the port must not be able to use up the program's descriptors.
constexpr long max_connections = 256;

// One request and its response.
struct Exchange : std::enable_shared_from_this<Exchange> {
    Exchange(tcp::socket connected, std::shared_ptr<HttpServer::Handler> shared)
        : socket(std::move(connected)), handler(std::move(shared)) {}

    void start() {
        deadline.expires_after(patience);
        deadline.async_wait([weak = weak_from_this()](error_code error) {
            if (const auto self = weak.lock()) std::ignore = self->socket.close(error);
        });
        http::async_read(socket, buffer, request, [self = shared_from_this()](error_code error, std::size_t) {
            self->respond(!error);
        });
    }

    void respond(bool is_understood) {
        const std::string_view target = request.target();
        const bool is_head = request.method() == http::verb::head;
        HttpServer::Page page{is_understood ? 405U : 400U, "text/plain", "only GET is served\n"};
        if (is_understood && (is_head || request.method() == http::verb::get))
            page = (*handler)(target.substr(0, target.find('?')));
        response.result(page.status);
        response.set(http::field::content_type, page.type);
        response.keep_alive(false);
        response.content_length(page.body.size());
        if (!is_head) response.body() = std::move(page.body);
        http::async_write(socket, response, [self = shared_from_this()](error_code, std::size_t) {});
    }

    tcp::socket socket;
    std::shared_ptr<HttpServer::Handler> handler;
    asio::steady_timer deadline{socket.get_executor()};
    boost::beast::flat_buffer buffer;
    http::request<http::empty_body> request;
    http::response<http::string_body> response;
};

}  // namespace

struct HttpServer::State {
    void accept() {
        acceptor.async_accept([this](error_code error, tcp::socket socket) {
            if (!error && handler.use_count() <= max_connections)
                std::make_shared<Exchange>(std::move(socket), handler)->start();
            accept();
        });
    }

    std::shared_ptr<Handler> handler;
    asio::io_context context{1};
    tcp::acceptor acceptor{context};
    std::thread thread;
};

HttpServer::HttpServer(const Address& address, Handler handler) : state_(std::make_unique<State>()) {
    state_->handler = std::make_shared<Handler>(std::move(handler));
    const Address numeric = address.resolved().front();
    const std::string host =
        numeric.is_ipv6() ? numeric.host.substr(1, numeric.host.size() - 2) : numeric.host;
    try {
        state_->acceptor =
            tcp::acceptor(state_->context,
                          {host == "*" ? asio::ip::address() : asio::ip::make_address(host), numeric.port});
    } catch (const boost::system::system_error& error) {
        throw Error("cannot listen on {}: {}", address.text(), error.code().message());
    }
    state_->accept();
    state_->thread = std::thread([this] { state_->context.run(); });
}

HttpServer::~HttpServer() {
    state_->context.stop();
    state_->thread.join();
}

std::uint16_t HttpServer::port() const {
    return state_->acceptor.local_endpoint().port();
}

}  // namespace kiln
