#include "common/transport/socket.hpp"
#include "vfs/runtime/link.hpp"

#include <condition_variable>
#include <mutex>

namespace kiln::engine {
namespace {

// ZeroMQ starts and ends libpgm with each context, which two threads must not do at once.
std::mutex context_mutex;

class RemoteLink final : public Link {
public:
    RemoteLink(const Address& address, const ClientKey& key) {
        const std::scoped_lock lock(context_mutex);
        socket_ = Socket::connect(address, key,
                                  {.message = [this](const auto&, const Message& bytes) { deliver(bytes); },
                                   .lost = [this](const auto&, const std::string& reason) { end(reason); }});
    }
    ~RemoteLink() override {
        const std::scoped_lock lock(context_mutex);
        socket_.reset();
    }

    std::string run(const Receiver& receive) override {
        std::unique_lock lock(mutex_);
        receive_ = &receive;
        socket_->start();
        ended_.wait(lock, [this] { return !reason_.empty(); });
        return reason_;
    }

    void send(Message message) override { socket_->send({}, std::move(message)); }
    void hang_up() override { end("the connection was closed"); }

private:
    // Under the lock, so that nothing is passed on once `run` has returned.
    void deliver(const Message& message) {
        try {
            const std::scoped_lock lock(mutex_);
            if (reason_.empty()) (*receive_)(message);
        } catch (const std::exception& error) {
            end(error.what());
        }
    }

    void end(const std::string& reason) {
        const std::scoped_lock lock(mutex_);
        if (reason_.empty()) reason_ = reason;
        ended_.notify_one();
    }

    std::mutex mutex_;
    std::condition_variable ended_;
    const Receiver* receive_ = nullptr;
    std::string reason_;
    std::unique_ptr<Socket> socket_;
};

}  // namespace

std::unique_ptr<Link> remote_link(const Address& address, const ClientKey& key) {
    return std::make_unique<RemoteLink>(address, key);
}

}  // namespace kiln::engine
