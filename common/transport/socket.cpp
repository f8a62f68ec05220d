#include "common/transport/socket.hpp"

#include "common/file.hpp"
#include "common/machine.hpp"
#include "common/name.hpp"

#include <sys/eventfd.h>
#include <zmq_addon.hpp>

#include <atomic>
#include <mutex>
#include <set>
#include <thread>

namespace kiln {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Frames = std::vector<zmq::message_t>;

constexpr auto tick_interval = 250ms;
constexpr auto connect_patience = 4s;
// A peer that falls silent is given up within the sum of these.
constexpr int heartbeat_interval_ms = 1000;
constexpr int heartbeat_timeout_ms = 7000;
constexpr std::chrono::milliseconds longest_silence(heartbeat_interval_ms + heartbeat_timeout_ms);

bool receive(zmq::socket_t& socket, Frames& frames) {
    frames.clear();
    return zmq::recv_multipart(socket, std::back_inserter(frames), zmq::recv_flags::dontwait).has_value();
}

// What both kinds share: the queue of outgoing messages and the loop. The side socket brings
// authentication requests to a listener, and connection events to a connector.
class PolledSocket : public Socket {
public:
    PolledSocket(zmq::socket_type type, zmq::socket_type side_type, unsigned cipher_threads,
                 Handlers handlers)
        : handlers_(std::move(handlers)),
          context_(static_cast<int>(cipher_threads)),
          side_(context_, side_type),
          main_(context_, type) {
        if (!wake_) throw_system_error("event descriptor", "create");
        for (zmq::socket_t* socket : {&main_, &side_}) socket->set(zmq::sockopt::linger, 0);
        // At a high-water mark ZeroMQ would drop messages or stop answering heartbeats.
        main_.set(zmq::sockopt::sndhwm, 0);
        main_.set(zmq::sockopt::rcvhwm, 0);
        main_.set(zmq::sockopt::maxmsgsize, static_cast<std::int64_t>(wire::max_message_size));
        main_.set(zmq::sockopt::heartbeat_ivl, heartbeat_interval_ms);
        main_.set(zmq::sockopt::heartbeat_timeout, heartbeat_timeout_ms);
    }

    void start() override {
        thread_ = std::thread([this] { serve(); });
    }

    void send(const Peer& peer, wire::Bytes bytes) override {
        const std::scoped_lock lock(mutex_);
        if (outgoing_.empty()) eventfd_write(wake_.descriptor(), 1);
        outgoing_.emplace_back(peer, std::move(bytes));
    }

protected:
    // Each final class calls this first in its destructor.
    void stop() {
        stopping_ = true;
        eventfd_write(wake_.descriptor(), 1);
        if (thread_.joinable()) thread_.join();
    }

    void deliver(const Peer& peer, const zmq::message_t& frame) const {
        const auto* bytes = frame.data<std::uint8_t>();
        if (!frame.empty()) handlers_.message(peer, wire::Bytes(bytes, bytes + frame.size()));
    }

    virtual void transmit(const Peer& peer, const wire::Bytes& bytes) = 0;
    virtual void on_message(Frames& frames) = 0;
    virtual void on_side_message(const Frames& frames) = 0;
    virtual void on_tick() = 0;
    virtual bool needs_ticks() const { return true; }

    Handlers handlers_;
    zmq::context_t context_;
    zmq::socket_t side_;
    zmq::socket_t main_;

private:
    void serve() {
        for (Clock::time_point next_tick; !stopping_;) {
            try {
                if (Clock::now() >= next_tick) {
                    next_tick = Clock::now() + tick_interval;
                    on_tick();
                }
                exchange();
            } catch (const zmq::error_t& error) {
                // Stopping and continuing the process interrupts a poll.
                if (error.num() != EINTR) throw;
            }
        }
        transmit_queued();
    }

    void exchange() {
        zmq::pollitem_t items[] = {{main_.handle(), 0, ZMQ_POLLIN, 0},
                                   {side_.handle(), 0, ZMQ_POLLIN, 0},
                                   {nullptr, wake_.descriptor(), ZMQ_POLLIN, 0}};
        zmq::poll(items, std::size(items), needs_ticks() ? tick_interval : std::chrono::milliseconds(-1));
        Frames frames;
        // Bounded, so that a busy peer cannot keep replies from going out.
        for (int i = 0; i < 64 && items[0].revents != 0 && receive(main_, frames); ++i) on_message(frames);
        while (items[1].revents != 0 && receive(side_, frames)) on_side_message(frames);
        if (items[2].revents != 0) transmit_queued();
    }

    void transmit_queued() {
        std::vector<std::pair<Peer, wire::Bytes>> batch;
        {
            const std::scoped_lock lock(mutex_);
            eventfd_t count = 0;
            eventfd_read(wake_.descriptor(), &count);
            batch.swap(outgoing_);
        }
        for (const auto& [peer, bytes] : batch) transmit(peer, bytes);
    }

    File wake_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "event descriptor"};
    std::mutex mutex_;
    std::vector<std::pair<Peer, wire::Bytes>> outgoing_;
    std::atomic<bool> stopping_ = false;
    std::thread thread_;
};

class Listener final : public PolledSocket {
public:
    Listener(const Address& address, const std::string& secret, Door door, Handlers handlers)
        : PolledSocket(zmq::socket_type::router, zmq::socket_type::rep, 1 + core_count() / 8,
                       std::move(handlers)),
          door_(std::move(door)) {
        // Without an authenticator, CURVE admits any client that knows the server's public key.
        side_.bind("inproc://zeromq.zap.01");
        main_.set(zmq::sockopt::zap_domain, "kiln");
        main_.set(zmq::sockopt::curve_server, true);
        main_.set(zmq::sockopt::curve_secretkey, secret);
        main_.set(zmq::sockopt::router_mandatory, true);
        // For its last words.
        main_.set(zmq::sockopt::linger, 250);
        const Address numeric = address.resolved().front();
        main_.set(zmq::sockopt::ipv6, numeric.is_ipv6());
        try {
            main_.bind(fmt::format("tcp://{}:{}", numeric.host,
                                   numeric.port == 0 ? "*" : std::to_string(numeric.port)));
        } catch (const zmq::error_t& error) {
            throw Error("cannot listen on {}: {}", address.text(), error.what());
        }
        port_ = Address::parse(leaf_of(main_.get(zmq::sockopt::last_endpoint))).port;
    }
    ~Listener() override { stop(); }

    std::uint16_t port() const override { return port_; }

private:
    void transmit(const Peer& peer, const wire::Bytes& bytes) override {
        try {
            if (main_.send(zmq::buffer(peer), zmq::send_flags::sndmore | zmq::send_flags::dontwait)) {
                static_cast<void>(main_.send(zmq::buffer(bytes), zmq::send_flags::dontwait));
            }
        } catch (const zmq::error_t& error) {
            if (error.num() != EHOSTUNREACH) throw;
            if (peers_.erase(peer) > 0) handlers_.lost(peer, "disconnected");
        }
    }

    void on_message(Frames& frames) override {
        if (frames.size() != 2) return;
        const auto [peer, is_new] = peers_.insert(frames[0].to_string());
        if (is_new) {
            // Set by on_side_message, which wins over any property of that name that a client sends.
            const std::string_view who = frames[1].gets("User-Id");
            door_.entered(*peer, std::string(who.substr(0, key_size)), std::string(who.substr(key_size)));
        }
        deliver(*peer, frames[1]);
    }

    // A request of the ZeroMQ Authentication Protocol: version, id, domain, address, identity,
    // mechanism, credentials.
    void on_side_message(const Frames& request) override {
        std::string who;
        if (request.size() == 7 && request[5].to_string_view() == "CURVE" && request[6].size() == 32) {
            char key[key_size + 1];
            zmq_z85_encode(key, request[6].data<std::uint8_t>(), 32);
            if (door_.admits(key, request[3].to_string())) who = key + request[3].to_string();
        }
        const std::array<zmq::const_buffer, 6> reply = {
            zmq::str_buffer("1.0"), zmq::buffer(request[1].data(), request[1].size()),
            who.empty() ? zmq::str_buffer("400") : zmq::str_buffer("200"), zmq::const_buffer(),
            zmq::buffer(who)};
        static_cast<void>(zmq::send_multipart(side_, reply));
    }

    // A router learns that a peer has gone only by failing to send to it. This also shows the peer that we
    // live.
    void on_tick() override {
        for (const Peer& peer : std::set(peers_)) transmit(peer, {});
    }
    bool needs_ticks() const override { return !peers_.empty(); }

    static constexpr std::size_t key_size = 40;

    Door door_;
    std::set<Peer> peers_;
    std::uint16_t port_ = 0;
};

class Connector final : public PolledSocket {
public:
    Connector(Address address, const ClientKey& key, Handlers handlers)
        : PolledSocket(zmq::socket_type::dealer, zmq::socket_type::pair, 1, std::move(handlers)),
          address_(std::move(address)) {
        main_.set(zmq::sockopt::curve_secretkey, key.secret);
        main_.set(zmq::sockopt::curve_publickey, public_key_of(key.secret));
        main_.set(zmq::sockopt::curve_serverkey, key.worker);
        if (zmq_socket_monitor(main_.handle(), "inproc://events", ZMQ_EVENT_ALL) != 0) throw zmq::error_t();
        side_.connect("inproc://events");
    }
    ~Connector() override {
        stop();
        zmq_socket_monitor(main_.handle(), nullptr, 0);
    }

    std::uint16_t port() const override { return address_.port; }

private:
    enum class Phase { new_socket, connecting, connected, lost };

    void transmit(const Peer& /*peer*/, const wire::Bytes& bytes) override {
        if (phase_ != Phase::lost)
            static_cast<void>(main_.send(zmq::buffer(bytes), zmq::send_flags::dontwait));
    }

    void on_message(Frames& frames) override {
        last_heard_ = Clock::now();
        if (phase_ != Phase::lost) deliver({}, frames[0]);
    }

    void on_side_message(const Frames& event) override {
        switch (load<std::uint16_t>(event[0].data<char>())) {
            case ZMQ_EVENT_HANDSHAKE_SUCCEEDED:
                if (phase_ == Phase::connecting) phase_ = Phase::connected;
                break;
            case ZMQ_EVENT_CONNECTED: obstacle_ = "it accepts connections but does not answer"; break;
            case ZMQ_EVENT_CONNECT_RETRIED: obstacle_ = "the connection is refused"; break;
            case ZMQ_EVENT_HANDSHAKE_FAILED_AUTH:
                lose("it does not admit this client key, which is revoked or not yet in its worker.key");
                break;
            case ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL:
            case ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL:
            case ZMQ_EVENT_DISCONNECTED:
                lose(phase_ == Phase::connected
                         ? "the connection was lost"
                         : "the handshake failed: its key is from another farm, or it is not a Kiln worker");
                break;
            default: break;
        }
    }

    void on_tick() override {
        // ZeroMQ's own thread answers heartbeats, even for a worker that is stuck; its empty messages then
        // stop. Time in which this side was not listening does not count.
        const Clock::time_point now = Clock::now();
        if (has_just_woken() || phase_ != Phase::connected) last_heard_ = now;
        if (now - last_heard_ > longest_silence) lose("it has stopped answering");
        if (phase_ == Phase::connecting && now > deadline_) lose("cannot be reached: " + obstacle_);
        if (phase_ != Phase::new_socket) return;
        phase_ = Phase::connecting;
        try {
            const Address numeric = address_.resolved().front();
            deadline_ = Clock::now() + connect_patience;
            main_.set(zmq::sockopt::ipv6, numeric.is_ipv6());
            main_.connect("tcp://" + numeric.text());
            endpoint_ = "tcp://" + numeric.text();
        } catch (const std::exception& error) {
            lose(error.what());
        }
    }

    // By the wall clock, since the steady one stands still while a machine sleeps.
    bool has_just_woken() {
        const auto wall = std::chrono::system_clock::now();
        if (wall - std::exchange(last_awake_, wall) > 5s) woke_at_ = Clock::now();
        return Clock::now() - woke_at_ < 2s;
    }

    // ZeroMQ would reconnect, but the worker would not know the actions that were under way.
    void lose(const std::string& reason) {
        if (std::exchange(phase_, Phase::lost) == Phase::lost) return;
        if (!endpoint_.empty()) zmq_disconnect(main_.handle(), endpoint_.c_str());
        handlers_.lost({}, has_just_woken() ? std::string(after_own_pause) : reason);
    }

    Address address_;
    std::string endpoint_;
    Phase phase_ = Phase::new_socket;
    Clock::time_point deadline_;
    Clock::time_point last_heard_;
    Clock::time_point woke_at_;
    std::chrono::system_clock::time_point last_awake_ = std::chrono::system_clock::now();
    std::string obstacle_ = "no answer";
};

}  // namespace

std::unique_ptr<Socket> Socket::listen(const Address& address, const std::string& secret, Door door,
                                       Handlers handlers) {
    return std::make_unique<Listener>(address, secret, std::move(door), std::move(handlers));
}

std::unique_ptr<Socket> Socket::connect(const Address& address, const ClientKey& key, Handlers handlers) {
    return std::make_unique<Connector>(address, key, std::move(handlers));
}

}  // namespace kiln
