// What one engine wants, and what is to be sent to it next. However slow the engine is, this holds only the
// latest answer for each asset, and few open files. For any thread; only `next` waits.
#pragma once

#include "coordinator/service/service.hpp"

#include <condition_variable>
#include <map>
#include <mutex>
#include <set>
#include <variant>

namespace kiln::service {

class Outbox {
public:
    // A subscription to make with the service, in place of an earlier one.
    struct Order {
        std::uint64_t id = 0;
        std::string name;
        std::stop_token cancelled;
        std::stop_source replaced;
    };
    struct Delivery {
        std::uint64_t id = 0;
        std::optional<Asset> answer;       // Absent for a further chunk
        std::shared_ptr<const File> file;  // Null if no bytes are needed
        std::uint64_t offset = 0;
        std::size_t size = 0;
    };

    // Throws an Error if the engine wants too many.
    Order want(std::uint64_t id, std::string name, std::string held_digest);
    // Stopping a source calls into the service, so that is left to the caller, outside the lock.
    std::stop_source drop(std::uint64_t id);
    std::vector<std::stop_source> drop_all();

    void put(std::uint64_t id, const std::stop_token& order, const Asset& asset);

    // Nothing once stopped.
    std::optional<std::variant<Order, Delivery>> next(const std::stop_token& stop);
    void count_sent(std::uint64_t size);
    // Throws an Error if that much was never sent.
    void count_received(std::uint64_t size);

private:
    using Queue = std::set<std::pair<std::uint64_t, std::uint64_t>>;  // Size and id, so the smallest is first

    // Places for open files. An asset that finds none is asked for again when there is one.
    struct Lane {
        std::size_t free;
        Queue waiting;
    };

    struct Item {
        std::string name;
        std::string held_digest;
        std::stop_source cancel{std::nostopstate};
        Asset asset;
        std::uint64_t size = 0;
        std::uint64_t sent = 0;
        Lane* lane = nullptr;  // Where it has a place
    };

    Order order(std::uint64_t id, Item& item);
    void withdraw(std::uint64_t id, Item& item);
    std::optional<std::variant<Order, Delivery>> choose();
    Delivery deliver(std::uint64_t id, bool is_answer);

    std::mutex mutex_;
    std::condition_variable_any changed_;
    std::map<std::uint64_t, Item> items_;
    Lane small_{128, {}};
    Lane large_{32, {}};
    std::set<std::uint64_t> unanswered_;
    Queue unfinished_;
    std::uint64_t in_flight_ = 0;
};

}  // namespace kiln::service
