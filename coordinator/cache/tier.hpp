// One cache as a build uses it: objects come back verified, and every fault is a miss.
#pragma once

#include "common/thread_pool.hpp"
#include "coordinator/cache/store.hpp"

#include <atomic>
#include <chrono>
#include <mutex>

namespace kiln::cache {

// Used from any thread.
class Tier {
public:
    using Warn = std::function<void(const std::string&)>;
    using Clock = std::chrono::steady_clock;

    struct Options {
        std::string label;  // Such as "the local cache"
        std::string location;
        bool is_local = false;
        bool is_writable = false;
        unsigned threads = 1;
    };

    Tier(std::unique_ptr<Store> store, Options options, Warn warn);
    ~Tier();

    const Options& options() const { return options_; }
    // False while it is given up on.
    bool can_read();
    bool can_write() { return options_.is_writable && write_faults_ < max_faults && can_read(); }
    // Whether everything that it was to store has been stored.
    bool has_lost_nothing() const { return !has_had_fault_; }

    // For work that waits for this tier.
    void post(std::function<void()> work);

    std::optional<std::string> read(const ObjectName& name);
    bool has(const ObjectName& name);
    // The bytes are sealed already.
    bool write_sealed(const ObjectName& name, std::string_view sealed);
    // For an object that was intact, but made no sense.
    void report_damage(const ObjectName& name);

    template <class Table>
    std::optional<Table> read_table(const ObjectName& name) {
        const std::optional<std::string> bytes = read(name);
        try {
            if (bytes) return wire::unpack<Table>({bytes->begin(), bytes->end()});
        } catch (const Error&) {
            report_damage(name);
        }
        return std::nullopt;
    }

    template <class Table>
    bool write_table(const ObjectName& name, const Table& table) {
        return write_sealed(name, seal(name, bytes_in(wire::pack(table))));
    }

    // The time that a result of this size takes of the link, at the best that it has shown in this build.
    double microseconds_to_fetch(double bytes);

private:
    static constexpr unsigned max_faults = 5;

    template <class Work>
    bool attempt(std::atomic<unsigned>& faults, std::string_view doing, const Work& work);
    std::optional<std::string> timed_get(const ObjectName& name);

    const std::unique_ptr<Store> store_;
    const Options options_;
    const Warn warn_;
    // In a row.
    std::atomic<unsigned> read_faults_ = 0;
    std::atomic<unsigned> write_faults_ = 0;
    std::atomic<bool> has_had_fault_ = false;
    std::atomic<Clock::time_point> last_fault_{};

    std::mutex mutex_;
    std::optional<Clock::duration> quickest_reply_;
    Clock::time_point busy_until_;
    Clock::duration busy_time_{};
    std::uint64_t bytes_fetched_ = 0;

    std::once_flag threads_started_;
    std::unique_ptr<ThreadPool> threads_;
};

}  // namespace kiln::cache
