#include "coordinator/cache/tier.hpp"

namespace kiln::cache {

Tier::Tier(std::unique_ptr<Store> store, Options options, Warn warn)
    : store_(std::move(store)), options_(std::move(options)), warn_(std::move(warn)) {}

Tier::~Tier() {
    store_->cancel();
    threads_.reset();
}

bool Tier::can_read() {
    if (read_faults_ < max_faults) return true;
    // A long build gets it back after a hiccup, through a question that nothing waits for.
    constexpr std::chrono::seconds rest(20);
    Clock::time_point last = last_fault_;
    if (Clock::now() - last > rest && last_fault_.compare_exchange_strong(last, Clock::now())) {
        post([this] {
            if (attempt(read_faults_, "read", [this] { store_->get({}); })) write_faults_ = 0;
        });
    }
    return false;
}

void Tier::post(std::function<void()> work) {
    std::call_once(threads_started_, [this] { threads_ = std::make_unique<ThreadPool>(options_.threads); });
    threads_->post(std::move(work));
}

std::optional<std::string> Tier::read(const ObjectName& name) {
    std::optional<std::string> file;
    if (!can_read() || !attempt(read_faults_, "read", [&] { file = timed_get(name); }) || !file)
        return std::nullopt;
    std::optional<std::string> bytes = unseal(name, *file);
    if (!bytes) report_damage(name);
    return bytes;
}

bool Tier::has(const ObjectName& name) {
    bool is_there = false;
    return can_read() && attempt(read_faults_, "read", [&] { is_there = store_->has(name); }) && is_there;
}

bool Tier::write_sealed(const ObjectName& name, std::string_view sealed) {
    return can_write() && attempt(write_faults_, "write to", [&] { store_->put(name, sealed); });
}

void Tier::report_damage(const ObjectName& name) {
    store_->discard(name);
    warn_(
        fmt::format("{} ({}) has damaged files, such as {}; they count as misses, and `kiln cache verify` on "
                    "its folder removes them",
                    options_.label, options_.location, name.path()));
}

double Tier::microseconds_to_fetch(double bytes) {
    using Microseconds = std::chrono::duration<double, std::micro>;
    // Over less than this, the time says more about latency than about the link.
    constexpr std::uint64_t enough_bytes = 1 << 20;
    const std::scoped_lock lock(mutex_);
    const double latency =
        Microseconds(quickest_reply_.value_or(Clock::duration())).count() / options_.threads;
    if (bytes_fetched_ < enough_bytes) return latency;
    return latency + bytes * Microseconds(busy_time_).count() / static_cast<double>(bytes_fetched_);
}

template <class Work>
bool Tier::attempt(std::atomic<unsigned>& faults, std::string_view doing, const Work& work) {
    const Clock::time_point start = Clock::now();
    try {
        work();
        faults = 0;
        return true;
    } catch (const Error& error) {
        warn_(fmt::format("cannot {} {} ({}): {}", doing, options_.label, options_.location, error.what()));
        has_had_fault_ = true;
        last_fault_ = Clock::now();
        ++faults;
        // Five slow refusals in a row would cost the build too much.
        if (dynamic_cast<const Outage*>(&error) != nullptr ||
            Clock::now() - start > std::chrono::milliseconds(700)) {
            read_faults_ = max_faults;
            store_->cancel();
        }
        return false;
    }
}

std::optional<std::string> Tier::timed_get(const ObjectName& name) {
    constexpr std::size_t large = 64 << 10;
    const Clock::time_point start = Clock::now();
    std::optional<std::string> file = store_->get(name);
    const Clock::time_point end = Clock::now();
    const std::scoped_lock lock(mutex_);
    quickest_reply_ = std::min(quickest_reply_.value_or(end - start), end - start);
    if (file && file->size() >= large) {
        // Transfers that overlap share the link, so no moment counts twice.
        busy_time_ += std::max(end - std::max(start, busy_until_), Clock::duration());
        busy_until_ = std::max(busy_until_, end);
        bytes_fetched_ += file->size();
    }
    return file;
}

}  // namespace kiln::cache
