#include "vfs/runtime/service_source.hpp"

#include "vfs/runtime/protocol.hpp"

#include <algorithm>
#include <thread>

namespace kiln::runtime {
namespace {

using namespace std::chrono_literals;

constexpr auto first_retry = 20ms;
constexpr auto longest_retry = 500ms;
// Someone may write to an output while it is sent. The service restores it when it is asked again.
constexpr unsigned max_attempts = 3;

// An answer whose bytes are on their way.
struct Transfer {
    std::vector<std::string> references;
    Blob blob;
    char* memory = nullptr;
    std::size_t received = 0;
    Hasher hasher;
};

struct Subscription {
    std::string name;
    std::string held;
    bool is_answered = false;
    unsigned failed_attempts = 0;
    std::shared_ptr<Transfer> transfer;  // Shared, so as to be filled without the lock
    std::optional<std::stop_callback<std::function<void()>>> on_cancel;
};

class ServiceSource final : public Source {
public:
    ServiceSource(ServiceOptions options, Inbox& inbox)
        : options_(std::make_shared<ServiceOptions>(std::move(options))),
          inbox_(inbox),
          thread_([this](const std::stop_token& stop) { stay_connected(stop); }) {}

    bool has(const std::string& /*name*/) const override { return true; }
    bool follows_changes() const override { return true; }

    void fetch(const Request& request) override {
        const std::scoped_lock lock(mutex_);
        Subscription& subscription = subscriptions_[request.id];
        subscription.name = request.name;
        subscription.held = request.held;
        subscription.on_cancel.emplace(request.cancelled, [this, id = request.id] { drop(id); });
        if (link_ != nullptr) {
            ask(request.id, subscription);
        } else if (!outage_.empty()) {
            inbox_.post(request.id, {.problem = outage_});
        }
    }

private:
    void drop(std::uint64_t id) {
        const std::scoped_lock lock(mutex_);
        subscriptions_.erase(id);
        engine::DropT drop;
        drop.id = id;
        if (link_ != nullptr) link_->send(engine::seal(drop));
    }

    // Under the lock.
    void ask(std::uint64_t id, const Subscription& subscription) {
        engine::WantT want;
        want.id = id;
        want.name = subscription.name;
        want.held.assign(subscription.held.begin(), subscription.held.end());
        link_->send(engine::seal(std::move(want)));
    }

    void stay_connected(const std::stop_token& stop) {
        for (retry_ = first_retry; !stop.stop_requested(); retry_ = std::min(2 * retry_, longest_retry)) {
            std::unique_ptr<engine::Link> link;
            try {
                link = options_->connect();
                const std::stop_callback on_stop(stop, [&] { link->hang_up(); });
                engine::HelloT hello;
                hello.platform = options_->platform;
                link->send(engine::seal(std::move(hello)));
                unacknowledged_ = 0;
                disconnect(link->run([&](const wire::Bytes& letter) { receive(*link, letter); }));
            } catch (const std::exception& error) {
                disconnect(error.what());
            }
            link.reset();
            std::unique_lock lock(mutex_);
            std::condition_variable_any().wait_for(lock, stop, retry_, [] { return false; });
        }
    }

    void connect(engine::Link& link) {
        const std::scoped_lock lock(mutex_);
        link_ = &link;
        retry_ = first_retry;
        outage_.clear();
        report();
        for (const auto& [id, subscription] : subscriptions_) ask(id, subscription);
    }

    // What has been answered stays as it is. The rest fails for now, so that no engine waits for ever.
    void disconnect(const std::string& reason) {
        const std::scoped_lock lock(mutex_);
        link_ = nullptr;
        const std::string outage = options_->label + ": " + reason;
        if (std::exchange(outage_, outage) == outage) return;
        report();
        for (auto& [id, subscription] : subscriptions_) {
            subscription.transfer.reset();
            if (!subscription.is_answered) inbox_.post(id, {.problem = outage_});
        }
    }

    void report() {
        inbox_.post([weak = std::weak_ptr(options_), problem = outage_] {
            if (const auto options = weak.lock()) options->on_connection(problem);
        });
    }

    void receive(engine::Link& link, const wire::Bytes& letter) {
        engine::BodyUnion body = engine::unseal(letter);
        if (const engine::RefusalT* refusal = body.AsRefusal()) throw Error("{}", refusal->reason);
        if (body.AsWelcome() != nullptr) {
            connect(link);
        } else if (link_ != nullptr && body.AsAnswer() != nullptr) {
            begin(*body.AsAnswer());
        } else if (link_ != nullptr && body.AsChunk() != nullptr) {
            add(body.AsChunk()->id, bytes_in(body.AsChunk()->bytes), true);
        } else {
            throw Error("it sent an unexpected message");
        }
        unacknowledged_ += letter.size();
        if (unacknowledged_ < engine::receipt_interval) return;
        engine::ReceiptT receipt;
        receipt.size = std::exchange(unacknowledged_, 0);
        link.send(engine::seal(receipt));
    }

    void begin(engine::AnswerT& answer) {
        std::unique_lock lock(mutex_);
        const auto found = subscriptions_.find(answer.id);
        if (found == subscriptions_.end()) return;
        Subscription& subscription = found->second;
        subscription.transfer.reset();
        if (!answer.problem.empty()) return finish(answer.id, subscription, {.problem = answer.problem});
        const std::string digest(bytes_in(answer.sha256));
        if (answer.is_held && (digest.empty() || digest != subscription.held))
            return try_again(answer.id, subscription);
        if (answer.is_held)
            return finish(answer.id, subscription, {.references = std::move(answer.references)});

        auto transfer = std::make_shared<Transfer>();
        transfer->references = std::move(answer.references);
        transfer->blob.digest = digest;
        try {
            transfer->memory = transfer->blob.allocate(answer.size);
        } catch (const std::bad_alloc&) {
            return finish(answer.id, subscription,
                          {.problem = fmt::format("there is no memory for its {} bytes", answer.size)});
        }
        subscription.transfer = std::move(transfer);
        lock.unlock();
        add(answer.id, bytes_in(answer.bytes), false);
    }

    void add(std::uint64_t id, std::string_view bytes, bool is_chunk) {
        std::unique_lock lock(mutex_);
        auto found = subscriptions_.find(id);
        if (found == subscriptions_.end() || !found->second.transfer) return;
        const std::shared_ptr<Transfer> transfer = found->second.transfer;
        lock.unlock();

        const std::size_t room = transfer->blob.bytes.size() - transfer->received;
        if (bytes.size() > room) throw Error("it sent more bytes than it announced");
        transfer->received += bytes.copy(transfer->memory + transfer->received, room);
        transfer->hasher.update(bytes);
        if (bytes.size() < room && !(is_chunk && bytes.empty())) return;
        const bool is_right =
            bytes.size() == room && transfer->hasher.finish().bytes() == transfer->blob.digest;

        lock.lock();
        if (found = subscriptions_.find(id); found == subscriptions_.end()) return;
        found->second.transfer.reset();
        if (!is_right) return try_again(id, found->second);
        found->second.held = transfer->blob.digest;
        finish(id, found->second, {std::move(transfer->blob), std::move(transfer->references)});
    }

    // These two are under the lock.
    void try_again(std::uint64_t id, Subscription& subscription) {
        if (++subscription.failed_attempts < max_attempts) return ask(id, subscription);
        finish(id, subscription, {.problem = "the bytes from the service do not match their digest"});
    }

    void finish(std::uint64_t id, Subscription& subscription, Arrival arrival) {
        subscription.is_answered = true;
        subscription.failed_attempts = 0;
        inbox_.post(id, std::move(arrival));
    }

    const std::shared_ptr<const ServiceOptions> options_;
    Inbox& inbox_;
    std::chrono::milliseconds retry_{};
    std::uint64_t unacknowledged_ = 0;

    std::mutex mutex_;
    std::map<std::uint64_t, Subscription> subscriptions_;
    engine::Link* link_ = nullptr;  // Once welcomed
    std::string outage_;            // Empty while connected, and during the first attempt

    std::jthread thread_;
};

}  // namespace

std::unique_ptr<Source> open_service(ServiceOptions options, Inbox& inbox) {
    return std::make_unique<ServiceSource>(std::move(options), inbox);
}

}  // namespace kiln::runtime
