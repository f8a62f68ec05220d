// The engines' door: a local socket, and perhaps a TCP one, with a session for each connection.
#include "common/local_socket.hpp"
#include "common/transport/socket.hpp"
#include "coordinator/service/doors.hpp"
#include "coordinator/service/engine/session.hpp"
#include "vfs/runtime/link.hpp"
#include "vfs/runtime/protocol.hpp"

#include <sys/socket.h>

#include <atomic>
#include <list>

namespace kiln::service {
namespace {

// One engine on this machine.
class LocalEngine {
public:
    LocalEngine(Service& service, File socket)
        : link_(engine::local_link(std::move(socket), engine::max_request_size)),
          thread_([this, &service](const std::stop_token& stop) { serve(service, stop); }) {}

    bool has_left() const { return has_left_; }

private:
    void serve(Service& service, const std::stop_token& stop) {
        {
            const std::stop_callback on_stop(stop, [this] { link_->hang_up(); });
            EngineSession session(service, [this](wire::Bytes letter) { link_->send(std::move(letter)); });
            const std::string reason =
                link_->run([&](const wire::Bytes& letter) { session.receive(letter); });
            link_->send(engine::refusal(reason));
        }
        link_.reset();
        has_left_ = true;
    }

    std::unique_ptr<engine::Link> link_;
    std::atomic<bool> has_left_ = false;
    std::jthread thread_;
};

class LocalEntrance {
public:
    LocalEntrance(Service& service, File listener)
        : listener_(std::move(listener)),
          thread_([this, &service](const std::stop_token& stop) { admit(service, stop); }) {}

private:
    void admit(Service& service, const std::stop_token& stop) {
        const std::stop_callback on_stop(stop, [this] { shutdown(listener_.descriptor(), SHUT_RDWR); });
        std::list<LocalEngine> engines;
        while (!stop.stop_requested()) {
            try {
                File socket(accept_locally(listener_.descriptor()), "an engine");
                if (!socket && stop.stop_requested()) return;
                if (!socket) throw_system_error("an engine", "accept");
                engines.remove_if([](const LocalEngine& engine) { return engine.has_left(); });
                engines.emplace_back(service, std::move(socket));
            } catch (const std::exception&) {
                // Out of descriptors or threads for now. The engine waits, or tries again.
                std::this_thread::sleep_for(std::chrono::milliseconds(100));
            }
        }
    }

    File listener_;
    std::jthread thread_;
};

// The clients that the key file admits now. It is examined at each use, which needs no timer.
class GuestList {
public:
    GuestList(std::string path, build::Observer& log)
        : path_(std::move(path)), log_(log), key_(WorkerKey::load(path_)) {
        if (const std::optional<std::string> exposure = exposure_of(path_)) log.warn(*exposure);
    }

    const std::string& secret() const { return key_.secret; }

    bool admits(const std::string& client) {
        const std::scoped_lock lock(mutex_);
        const Stamp stamp = status_of(path_.c_str()).value_or(FileStatus()).settled_stamp();
        if (std::exchange(stamp_, stamp) != stamp || stamp == Stamp::untrusted) reload();
        return key_.clients.contains(client);
    }

private:
    void reload() {
        try {
            key_.clients = WorkerKey::load(path_).clients;
            is_damaged_ = false;
        } catch (const Error& error) {
            if (!std::exchange(is_damaged_, true))
                log_.warn(fmt::format("{}; the same engines are admitted as before", error.what()));
        }
    }

    const std::string path_;
    build::Observer& log_;
    std::mutex mutex_;
    WorkerKey key_;
    Stamp stamp_ = Stamp::untrusted;
    bool is_damaged_ = false;
};

class RemoteEntrance {
public:
    RemoteEntrance(Service& service, Address address, const std::string& key_file, build::Observer& log)
        : service_(service), address_(std::move(address)), guests_(key_file, log) {
        socket_ = Socket::listen(
            address_, guests_.secret(),
            {.admits = [this](const auto& key, const auto&) { return guests_.admits(key); },
             .entered = [this](const auto& peer, const auto& key, const auto&) { enter(peer, key); }},
            {.message = [this](const auto& peer, const auto& letter) { receive(peer, letter); },
             .lost = [this](const auto& peer, const auto&) { leave(peer); }});
        address_.port = socket_->port();
        socket_->start();
    }

    // Sessions use the socket, and the socket's thread makes sessions.
    ~RemoteEntrance() {
        const std::scoped_lock lock(mutex_);
        is_closed_ = true;
        engines_.clear();
    }

    const Address& address() const { return address_; }

private:
    struct Engine {
        std::string key;
        std::optional<EngineSession> session;
    };

    static constexpr std::string_view revoked = "this client key has been revoked";

    void enter(const Socket::Peer& peer, const std::string& key) {
        const std::scoped_lock lock(mutex_);
        if (is_closed_) return;
        Engine& guest = engines_[peer];
        guest.key = key;
        guest.session.emplace(service_, [this, socket = socket_.get(), peer, key](wire::Bytes letter) {
            socket->send(peer,
                         guests_.admits(key) ? std::move(letter) : engine::refusal(std::string(revoked)));
        });
    }

    void receive(const Socket::Peer& peer, const wire::Bytes& letter) {
        const std::scoped_lock lock(mutex_);
        const auto found = engines_.find(peer);
        if (found == engines_.end()) return;
        try {
            if (!guests_.admits(found->second.key)) throw Error("{}", revoked);
            if (auto& session = found->second.session) session->receive(letter);
        } catch (const std::exception& error) {
            engines_.erase(found);
            socket_->send(peer, engine::refusal(error.what()));
        }
    }

    void leave(const Socket::Peer& peer) {
        const std::scoped_lock lock(mutex_);
        engines_.erase(peer);
    }

    Service& service_;
    Address address_;
    GuestList guests_;
    std::mutex mutex_;
    std::map<Socket::Peer, Engine> engines_;
    bool is_closed_ = false;
    std::unique_ptr<Socket> socket_;
};

class EngineDoor final : public Door {
public:
    EngineDoor(Service& service, const EngineDoorOptions& options, build::Observer& log) {
        if (options.address) remote_.emplace(service, *options.address, options.key_file, log);
        const int listener = listen_locally(service.root(), engine::socket_purpose);
        if (listener >= 0) {
            local_.emplace(service, File(listener, service.root()));
        } else if (errno == EADDRINUSE) {
            // With other --out and --state folders.
            log.warn("engines on this machine reach another service of this project");
        } else {
            throw_system_error(service.root(), "listen for engines");
        }
    }

    std::vector<std::string> addresses() const override {
        if (!remote_) return {};
        return {"engines on " + remote_->address().text()};
    }

private:
    std::optional<RemoteEntrance> remote_;
    std::optional<LocalEntrance> local_;
};

}  // namespace

std::unique_ptr<Door> open_engine_door(Service& service, const EngineDoorOptions& options,
                                       build::Observer& log) {
    return std::make_unique<EngineDoor>(service, options, log);
}

}  // namespace kiln::service
