#include "common/transport/http_server.hpp"

#include "common/error.hpp"
#include "common/text.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include <mutex>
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
constexpr std::uint64_t max_body_size = 1 << 20;
constexpr std::uint32_t max_header_size = 64 << 10;
constexpr std::uint64_t piece_size = 256 << 10;

// The way to the server's thread, which replies may outlive.
struct Mailbox {
    std::mutex mutex;
    asio::io_context* context = nullptr;
};

// One request and its response. It lasts while something is read, written or waited for.
struct Exchange : std::enable_shared_from_this<Exchange> {
    Exchange(tcp::socket connected, std::shared_ptr<HttpServer::Handler> shared, std::shared_ptr<Mailbox> way)
        : socket(std::move(connected)), handler(std::move(shared)), mailbox(std::move(way)) {}
    ~Exchange() { ended.request_stop(); }

    void start() {
        allow_time();
        parser.body_limit(max_body_size);
        parser.header_limit(max_header_size);
        http::async_read(socket, buffer, parser, [self = shared_from_this()](error_code error, std::size_t) {
            if (!error) return self->handle();
            const bool is_large = error == http::error::body_limit || error == http::error::header_limit;
            self->respond({is_large ? 413U : 400U, "text/plain", error.message() + '\n'});
        });
    }

    void allow_time() {
        deadline.expires_after(patience);
        deadline.async_wait([weak = weak_from_this()](error_code error) {
            if (const auto self = weak.lock(); self && !error) std::ignore = self->socket.close(error);
        });
    }

    void handle() {
        deadline.cancel();
        auto& parsed = parser.get();
        const std::string_view target = parsed.target();
        const std::size_t mark = std::min(target.find('?'), target.size());
        is_head = parsed.method() == http::verb::head;
        HttpServer::Request request{.method = is_head ? "GET" : std::string(parsed.method_string()),
                                    .path = std::string(target.substr(0, mark)),
                                    .query = std::string(target.substr(std::min(mark + 1, target.size()))),
                                    .body = std::move(parsed.body()),
                                    .ended = ended.get_token()};
        for (const auto& field : parsed) {
            const auto [place, is_new] = request.headers.try_emplace(fold_case(field.name_string()));
            place->second.append(is_new ? "" : ",").append(field.value());
        }
        await_hang_up();
        (*handler)(std::move(request), [weak = weak_from_this(), way = mailbox](HttpServer::Page given) {
            const std::scoped_lock lock(way->mutex);
            if (way->context == nullptr) return;
            asio::post(*way->context, [weak, given = std::move(given)]() mutable {
                if (const auto self = weak.lock()) self->respond(std::move(given));
            });
        });
    }

    void await_hang_up() {
        socket.async_wait(tcp::socket::wait_read, [self = shared_from_this()](error_code) {
            // A client that has only closed its own half still gets a reply that is on its way.
            asio::post(self->socket.get_executor(), [self] {});
        });
    }

    void respond(HttpServer::Page page) {
        if (std::exchange(is_answered, true)) return;
        if (page.file) unsent = page.file->status().size;
        response.result(page.status);
        response.set(http::field::content_type, page.type);
        for (const auto& [name, value] : page.headers) response.set(name, value);
        response.keep_alive(false);
        response.content_length(page.file ? unsent : page.body.size());
        if (!is_head) {
            response.body() = std::move(page.body);
            file = std::move(page.file);
        }
        allow_time();
        http::async_write(socket, response, [self = shared_from_this()](error_code error, std::size_t) {
            self->send_more(error);
        });
    }

    void send_more(error_code error) {
        std::string& piece = response.body();
        piece.resize(error || !file ? 0 : std::min(unsent, piece_size));
        try {
            if (!piece.empty()) piece.resize(file->read_at(sent, piece));
        } catch (const Error&) {
            piece.clear();  // The client sees that the body is cut short.
        }
        if (piece.empty()) {
            std::ignore = socket.close(error);
            return;
        }
        sent += piece.size();
        unsent -= piece.size();
        allow_time();
        asio::async_write(
            socket, asio::buffer(piece),
            [self = shared_from_this()](error_code failure, std::size_t) { self->send_more(failure); });
    }

    tcp::socket socket;
    std::shared_ptr<HttpServer::Handler> handler;
    std::shared_ptr<Mailbox> mailbox;
    asio::steady_timer deadline{socket.get_executor()};
    std::stop_source ended;
    boost::beast::flat_buffer buffer;
    http::request_parser<http::string_body> parser;
    http::response<http::string_body> response;
    bool is_head = false;
    bool is_answered = false;
    std::shared_ptr<const File> file;
    std::uint64_t sent = 0;
    std::uint64_t unsent = 0;
};

}  // namespace

struct HttpServer::State {
    void accept() {
        acceptor.async_accept([this](error_code error, tcp::socket socket) {
            if (!error && handler.use_count() <= max_connections)
                std::make_shared<Exchange>(std::move(socket), handler, mailbox)->start();
            accept();
        });
    }

    std::shared_ptr<Handler> handler;
    asio::io_context context{1};
    std::shared_ptr<Mailbox> mailbox = std::make_shared<Mailbox>();
    tcp::acceptor acceptor{context};
    std::thread thread;
};

HttpServer::Handler HttpServer::of_pages(std::function<Page(std::string_view)> page_at) {
    return [page_at = std::move(page_at)](const Request& request, const Reply& reply) {
        reply(request.method == "GET" ? page_at(request.path)
                                      : Page{405, "text/plain", "only GET is served\n"});
    };
}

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
    state_->mailbox->context = &state_->context;
    state_->accept();
    state_->thread = std::thread([this] { state_->context.run(); });
}

HttpServer::~HttpServer() {
    state_->context.stop();
    state_->thread.join();
    const std::scoped_lock lock(state_->mailbox->mutex);
    state_->mailbox->context = nullptr;
}

std::uint16_t HttpServer::port() const {
    return state_->acceptor.local_endpoint().port();
}

}  // namespace kiln
