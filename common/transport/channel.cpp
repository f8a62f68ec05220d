#include "common/transport/channel.hpp"

namespace kiln {

void Channel::call(wire::Message request, OnReply on_reply) {
    const std::uint64_t id = ++last_id_;
    wire::Bytes bytes = wire::seal(std::move(request), id);
    std::unique_lock lock(mutex_);
    if (close_reason_) {
        wire::Message refusal = wire::refusal(*close_reason_);
        lock.unlock();
        on_reply(std::move(refusal));
        return;
    }
    waiting_.emplace(id, std::move(on_reply));
    send_(std::move(bytes));
}

std::future<wire::Message> Channel::call(wire::Message request) {
    const auto promise = std::make_shared<std::promise<wire::Message>>();
    std::future<wire::Message> reply = promise->get_future();
    call(std::move(request), [promise](wire::Message body) { promise->set_value(std::move(body)); });
    return reply;
}

void Channel::tell(wire::Message notice) {
    send_unless_closed(wire::seal(std::move(notice)));
}

void Channel::reply(std::uint64_t id, wire::Message body) {
    if (id != 0) send_unless_closed(wire::seal(std::move(body), id, true));
}

void Channel::send_unless_closed(wire::Bytes bytes) {
    const std::scoped_lock lock(mutex_);
    if (!close_reason_) send_(std::move(bytes));
}

void Channel::answer(std::uint64_t id, const std::function<wire::Message()>& serve) {
    try {
        reply(id, serve());
    } catch (const std::exception& exception) {
        reply(id, wire::refusal(exception.what()));
    }
}

std::optional<Channel::Request> Channel::receive(const wire::Bytes& bytes) {
    wire::EnvelopeT envelope = wire::unseal(bytes);
    if (!envelope.is_reply) return Request{envelope.id, std::move(envelope.body)};
    std::unique_lock lock(mutex_);
    const auto caller = waiting_.extract(envelope.id);
    lock.unlock();
    if (caller) caller.mapped()(std::move(envelope.body));
    return std::nullopt;
}

void Channel::close(const std::string& reason) {
    std::unordered_map<std::uint64_t, OnReply> callers;
    {
        const std::scoped_lock lock(mutex_);
        if (!close_reason_) close_reason_ = reason;
        callers.swap(waiting_);
    }
    for (const auto& [id, on_reply] : callers) on_reply(wire::refusal(reason));
}

bool Channel::is_closed() {
    const std::scoped_lock lock(mutex_);
    return close_reason_.has_value();
}

}  // namespace kiln
