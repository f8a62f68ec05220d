#include "coordinator/service/engine/outbox.hpp"

#include "vfs/runtime/protocol.hpp"

namespace kiln::service {
namespace {

constexpr std::size_t max_items = 1'000'000;
// Up to this size, an asset travels in its answer.
constexpr std::uint64_t small_size = 64 << 10;
constexpr std::uint64_t chunk_size = 128 << 10;
// Chunks may fill the first of these, and answers the second.
constexpr std::uint64_t chunk_window = 1 << 20;
constexpr std::uint64_t answer_window = chunk_window + 4 * chunk_size;
static_assert(engine::receipt_interval < chunk_window);

}  // namespace

Outbox::Order Outbox::want(std::uint64_t id, std::string name, std::string held_digest) {
    const std::scoped_lock lock(mutex_);
    if (items_.size() >= max_items) throw Error("an engine may hold at most {} assets", max_items);
    Item& item = items_[id];
    withdraw(id, item);
    item.name = std::move(name);
    item.held_digest = std::move(held_digest);
    return order(id, item);
}

std::stop_source Outbox::drop(std::uint64_t id) {
    const std::scoped_lock lock(mutex_);
    const auto item = items_.extract(id);
    if (!item) return std::stop_source(std::nostopstate);
    withdraw(id, item.mapped());
    return item.mapped().cancel;
}

std::vector<std::stop_source> Outbox::drop_all() {
    const std::scoped_lock lock(mutex_);
    std::vector<std::stop_source> sources;
    for (auto& [id, item] : std::exchange(items_, {})) {
        withdraw(id, item);
        sources.push_back(item.cancel);
    }
    return sources;
}

void Outbox::put(std::uint64_t id, const std::stop_token& order, const Asset& asset) {
    std::unique_lock lock(mutex_);
    const auto found = items_.find(id);
    if (found == items_.end() || found->second.cancel.get_token() != order) return;
    Item& item = found->second;
    withdraw(id, item);
    const bool needs_bytes = asset.problem.empty() && asset.content.digest.bytes() != item.held_digest;
    item.size = needs_bytes ? asset.content.size : 0;
    if (needs_bytes) {
        Lane& lane = item.size <= small_size ? small_ : large_;
        if (lane.free == 0) {
            lane.waiting.emplace(item.size, id);
            return;
        }
        --lane.free;
        item.lane = &lane;
    }
    item.asset = asset;
    if (!needs_bytes) item.asset.file.reset();
    unanswered_.insert(id);
    lock.unlock();
    changed_.notify_one();
}

std::optional<std::variant<Outbox::Order, Outbox::Delivery>> Outbox::next(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    std::optional<std::variant<Order, Delivery>> task;
    changed_.wait(lock, stop, [&] { return stop.stop_requested() || (task = choose()).has_value(); });
    return task;
}

void Outbox::count_sent(std::uint64_t size) {
    const std::scoped_lock lock(mutex_);
    in_flight_ += size;
}

void Outbox::count_received(std::uint64_t size) {
    const std::scoped_lock lock(mutex_);
    if (size > in_flight_) throw Error("a receipt for more than was sent");
    in_flight_ -= size;
    changed_.notify_one();
}

Outbox::Order Outbox::order(std::uint64_t id, Item& item) {
    std::stop_source replaced = std::exchange(item.cancel, std::stop_source());
    return {id, item.name, item.cancel.get_token(), std::move(replaced)};
}

void Outbox::withdraw(std::uint64_t id, Item& item) {
    unanswered_.erase(id);
    for (Queue* queue : {&unfinished_, &small_.waiting, &large_.waiting}) queue->erase({item.size, id});
    item.asset = {};
    item.sent = 0;
    if (Lane* lane = std::exchange(item.lane, nullptr)) {
        ++lane->free;
        if (!lane->waiting.empty()) changed_.notify_one();
    }
}

std::optional<std::variant<Outbox::Order, Outbox::Delivery>> Outbox::choose() {
    if (!unanswered_.empty() && in_flight_ < answer_window)
        return deliver(unanswered_.extract(unanswered_.begin()).value(), true);
    for (Lane* lane : {&small_, &large_}) {
        if (lane->free == 0 || lane->waiting.empty()) continue;
        const std::uint64_t id = lane->waiting.extract(lane->waiting.begin()).value().second;
        Item& item = items_.at(id);
        --lane->free;
        item.lane = lane;
        return order(id, item);
    }
    if (!unfinished_.empty() && in_flight_ < chunk_window) return deliver(unfinished_.begin()->second, false);
    return std::nullopt;
}

Outbox::Delivery Outbox::deliver(std::uint64_t id, bool is_answer) {
    Item& item = items_.at(id);
    Delivery delivery{.id = id, .file = item.asset.file, .offset = item.sent};
    if (is_answer) delivery.answer = item.asset;
    if (!is_answer || item.size <= small_size) delivery.size = std::min(chunk_size, item.size - item.sent);
    item.sent += delivery.size;
    if (item.sent < item.size) {
        unfinished_.emplace(item.size, id);
    } else {
        if (item.asset.problem.empty()) item.held_digest = item.asset.content.digest.bytes();
        withdraw(id, item);
    }
    return delivery;
}

}  // namespace kiln::service
