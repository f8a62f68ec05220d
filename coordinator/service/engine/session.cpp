#include "coordinator/service/engine/session.hpp"

#include "vfs/runtime/protocol.hpp"

namespace kiln::service {
namespace {

// Empty if they cannot all be read. The engine then asks again, as it does if the digest is wrong.
wire::Bytes read(const Outbox::Delivery& delivery) {
    wire::Bytes bytes(delivery.size);
    try {
        const std::span buffer(reinterpret_cast<char*>(bytes.data()), bytes.size());
        if (!bytes.empty() && delivery.file->read_at(delivery.offset, buffer) < bytes.size()) return {};
    } catch (const Error&) {
        return {};
    }
    return bytes;
}

wire::Bytes letter_for(Outbox::Delivery& delivery) {
    if (!delivery.answer) {
        engine::ChunkT chunk;
        chunk.id = delivery.id;
        chunk.bytes = read(delivery);
        return engine::seal(std::move(chunk));
    }
    Asset& asset = *delivery.answer;
    engine::AnswerT answer;
    answer.id = delivery.id;
    answer.problem = std::move(asset.problem);
    if (answer.problem.empty()) {
        const std::string_view digest = asset.content.digest.bytes();
        answer.sha256.assign(digest.begin(), digest.end());
        answer.references = std::move(asset.runtime_dependencies);

        answer.is_held = delivery.file == nullptr;
        answer.bytes = read(delivery);
        // No chunk will follow, so the engine must not wait for one.
        const bool is_cut_short = answer.bytes.size() < delivery.size;
        answer.size = is_cut_short ? 0 : asset.content.size;
    }
    return engine::seal(std::move(answer));
}

}  // namespace

EngineSession::EngineSession(Service& service, std::function<void(wire::Bytes)> send)
    : service_(service), send_(std::move(send)) {}

EngineSession::~EngineSession() {
    sender_ = {};
    for (std::stop_source& subscription : outbox_->drop_all()) subscription.request_stop();
}

void EngineSession::receive(const wire::Bytes& letter) {
    if (letter.size() > engine::max_request_size)
        throw Error("a message of {} bytes is too big", letter.size());
    engine::BodyUnion body = engine::unseal(letter);
    const bool has_greeted = sender_.joinable();
    if (engine::HelloT* hello = body.AsHello(); hello != nullptr && !has_greeted) {
        platform_ = std::move(hello->platform);
        const wire::Bytes welcome = engine::seal(engine::WelcomeT());
        outbox_->count_sent(welcome.size());
        send_(welcome);
        sender_ = std::jthread([this](const std::stop_token& stop) { keep_sending(stop); });
    } else if (engine::WantT* want = body.AsWant(); want != nullptr && has_greeted) {
        place(outbox_->want(want->id, std::move(want->name), std::string(bytes_in(want->held))));
    } else if (const engine::DropT* drop = body.AsDrop()) {
        outbox_->drop(drop->id).request_stop();
    } else if (const engine::ReceiptT* receipt = body.AsReceipt()) {
        outbox_->count_received(receipt->size);
    } else {
        throw Error("an unexpected message");
    }
}

// The new subscription comes first, so that an action that both want is not cancelled in between.
void EngineSession::place(Outbox::Order order) {
    service_.fetch({.platform = platform_,
                    .name = std::move(order.name),
                    .subscribes = true,
                    .cancelled = order.cancelled,
                    .on_answer = [outbox = outbox_, id = order.id, token = order.cancelled](
                                     const Asset& asset) { outbox->put(id, token, asset); }});
    order.replaced.request_stop();
}

void EngineSession::keep_sending(const std::stop_token& stop) {
    try {
        while (auto task = outbox_->next(stop)) {
            if (auto* order = std::get_if<Outbox::Order>(&*task)) {
                place(std::move(*order));
            } else {
                wire::Bytes letter = letter_for(std::get<Outbox::Delivery>(*task));
                outbox_->count_sent(letter.size());
                send_(std::move(letter));
            }
        }
    } catch (const std::exception& error) {
        send_(engine::refusal(error.what()));
    }
}

}  // namespace kiln::service
