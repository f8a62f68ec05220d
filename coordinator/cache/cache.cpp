#include "coordinator/cache/cache.hpp"

#include "common/machine.hpp"
#include "coordinator/cache/http_store.hpp"

namespace kiln::cache {
namespace {

using project::CachePolicy;

// These wait for a network, most of the time.
constexpr unsigned shared_readers = 64;
constexpr unsigned shared_writers = 32;
// Costs are scaled down to this many runs, so that they follow a rule that changes.
constexpr double remembered_runs = 1024;

// Of this machine's own work on a result that is stored and later restored: a few files, zstd and SHA-256.
double microseconds_to_handle(double bytes) {
    return 150 + bytes / 500;
}

stored::CostsT sum(const stored::CostsT& first, const stored::CostsT& second, double factor = 1) {
    stored::CostsT total;
    total.runs = (first.runs + second.runs) * factor;
    total.microseconds = (first.microseconds + second.microseconds) * factor;
    total.bytes = (first.bytes + second.bytes) * factor;
    return total;
}

}  // namespace

Cache::Cache(const project::Preferences& preferences, unsigned slots, Tier::Warn warn)
    : slots_(std::max(slots, 1U)),
      local_size_(preferences.local_cache_size.value_or(0)),
      warn_(std::move(warn)) {
    if (preferences.uses_cache == false) return;
    const auto add = [this](std::unique_ptr<Store> store, Tier::Options options) {
        tiers_.push_back(std::make_unique<Tier>(
            std::move(store), std::move(options),
            [this](const std::string& message) { std::call_once(warned_, warn_, message); }));
    };
    if (preferences.local_cache && local_size_ > 0) {
        auto folder =
            std::make_unique<FolderStore>(*preferences.local_cache, FolderStore::Use::own, local_size_);
        local_folder_ = folder.get();
        add(std::move(folder), {"the local cache", *preferences.local_cache, true, true, core_count()});
    }
    Tier::Options shared{"the shared cache", preferences.shared_cache.value_or(""), false,
                         preferences.writes_shared_cache.value_or(false), shared_readers};
    if (project::is_url(shared.location)) {
        const Server server(shared.location, preferences);
        shared.location = server.label;
        add(std::make_unique<HttpStore>(server), shared);
    } else if (!shared.location.empty()) {
        add(std::make_unique<FolderStore>(
                shared.location, shared.is_writable ? FolderStore::Use::shared : FolderStore::Use::read_only),
            shared);
    }
}

Cache::~Cache() {
    writers_.reset();
    tiers_.clear();
}

Tier* Cache::writable_shared_tier() const {
    return !tiers_.empty() && !tiers_.back()->options().is_local && tiers_.back()->options().is_writable
               ? tiers_.back().get()
               : nullptr;
}

bool Cache::is_worth_asking(Tier& tier, const project::Rule& rule, std::uint64_t microseconds,
                            bool may_wait) {
    if (rule.cache == CachePolicy::never || !tier.can_read()) return false;
    if (rule.cache == CachePolicy::always) return true;
    RuleCosts& costs = costs_of(rule);
    if (may_wait) {
        std::call_once(costs.read_from.at(tier.options().is_local ? 0 : 1), [&] {
            const auto earlier = tier.read_table<stored::CostsT>(costs_name(rule.identity));
            const std::scoped_lock lock(mutex_);
            if (earlier && costs.earlier.runs == 0) costs.earlier = *earlier;
        });
    }
    const std::optional<stored::CostsT> mean = mean_of(costs);
    if (!mean) return true;
    // While a result has the link, every slot could have been building.
    const double link = tier.options().is_local ? 0 : slots_ * tier.microseconds_to_fetch(mean->bytes);
    return std::max(mean->microseconds, static_cast<double>(microseconds)) >
           microseconds_to_handle(mean->bytes) + link;
}

bool Cache::is_worth_storing(const Tier& tier, const project::Rule& rule, std::uint64_t microseconds,
                             std::uint64_t bytes) {
    // It would push out all else, and then its own start.
    if (rule.cache == CachePolicy::never ||
        (tier.options().is_local && bytes > local_size_ - local_size_ / 4))
        return false;
    if (rule.cache == CachePolicy::always) return true;
    const std::optional<stored::CostsT> mean = mean_of(costs_of(rule));
    return !mean || mean->microseconds > microseconds_to_handle(mean->bytes) ||
           // One run may be slow only because the machine was busy.
           static_cast<double>(microseconds) > 50'000 + microseconds_to_handle(static_cast<double>(bytes));
}

void Cache::count_run(const project::Rule& rule, std::uint64_t microseconds, std::uint64_t bytes) {
    if (rule.cache != CachePolicy::where_it_pays) return;
    stored::CostsT& now = costs_of(rule).now;
    const std::scoped_lock lock(mutex_);
    ++now.runs;
    now.microseconds += static_cast<double>(microseconds);
    now.bytes += static_cast<double>(bytes);
}

bool Cache::is_first_write(const Tier& tier, const Digest& blob) {
    const std::scoped_lock lock(mutex_);
    return written_.emplace(&tier, blob).second;
}

void Cache::in_background(std::function<void()> work) {
    const std::scoped_lock lock(mutex_);
    if (!writers_)
        writers_ = std::make_unique<ThreadPool>(writable_shared_tier() != nullptr ? shared_writers
                                                                                  : (core_count() + 1) / 2);
    ++unfinished_;
    writers_->post([this, work = std::move(work)] {
        work();
        const std::scoped_lock again(mutex_);
        if (--unfinished_ == 0) all_finished_.notify_all();
    });
}

std::size_t Cache::wait_for_background(std::chrono::milliseconds time) {
    std::unique_lock lock(mutex_);
    all_finished_.wait_for(lock, time, [this] { return unfinished_ == 0; });
    return unfinished_;
}

void Cache::finish() {
    for (const auto& [rule, costs] : costs_) {
        if (costs.now.runs == 0) continue;
        const double factor = std::min(1.0, remembered_runs / (costs.earlier.runs + costs.now.runs));
        for (const std::unique_ptr<Tier>& tier : tiers_) {
            in_background([&tier, name = costs_name(rule), total = sum(costs.earlier, costs.now, factor)] {
                tier->write_table(name, total);
            });
        }
    }
    writers_.reset();
    if (local_folder_ == nullptr || hits_ + misses_ + costs_.size() == 0) return;
    try {
        local_folder_->settle(hits_.exchange(0), misses_.exchange(0));
    } catch (const Error& error) {
        std::call_once(warned_, warn_, fmt::format("cannot write to the local cache: {}", error.what()));
    }
}

Cache::RuleCosts& Cache::costs_of(const project::Rule& rule) {
    const std::scoped_lock lock(mutex_);
    return costs_[rule.identity];
}

// Nothing until there is enough to go by.
std::optional<stored::CostsT> Cache::mean_of(const RuleCosts& costs) {
    const std::scoped_lock lock(mutex_);
    const stored::CostsT total = sum(costs.earlier, costs.now);
    if (total.runs < 32 && (total.runs < 2 || total.bytes < (64 << 20))) return std::nullopt;
    return sum(total, {}, 1 / total.runs);
}

}  // namespace kiln::cache
