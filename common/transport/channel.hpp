// Requests and replies, in both directions at once, over one connection.
#pragma once

#include "common/wire.hpp"

#include <functional>
#include <future>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

namespace kiln {

class Channel {
public:
    struct Request {
        std::uint64_t id = 0;
        wire::Message body;
    };
    // Called exactly once: with the reply, or with a refusal if the channel closes first.
    using OnReply = std::function<void(wire::Message)>;

    // `send` must not block. It is never called once the channel is closed.
    explicit Channel(std::function<void(wire::Bytes)> send) : send_(std::move(send)) {}

    void call(wire::Message request, OnReply on_reply);
    std::future<wire::Message> call(wire::Message request);
    // A request that gets no reply.
    void tell(wire::Message notice);
    void reply(std::uint64_t id, wire::Message body);
    // Replies with what `serve` returns, or with a refusal if it throws.
    void answer(std::uint64_t id, const std::function<wire::Message()>& serve);

    // Hands a reply to its caller, and returns a request. Throws an Error if the bytes are malformed.
    std::optional<Request> receive(const wire::Bytes& bytes);

    void close(const std::string& reason);
    bool is_closed();

private:
    void send_unless_closed(wire::Bytes bytes);
    std::function<void(wire::Bytes)> send_;
    std::atomic<std::uint64_t> last_id_ = 0;
    std::mutex mutex_;
    std::unordered_map<std::uint64_t, OnReply> waiting_;
    std::optional<std::string> close_reason_;
};

}  // namespace kiln
