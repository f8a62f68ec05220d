// A build's tiers, what it has learned of where they pay, and its writes in the background.
#pragma once

#include "coordinator/cache/folder_store.hpp"
#include "coordinator/cache/tier.hpp"
#include "coordinator/project/project.hpp"

#include <condition_variable>
#include <set>

namespace kiln::cache {

// Used from any thread. It touches nothing until it is asked about an action.
class Cache {
public:
    // Throws a UsageError for a bad URL. There is one warning at most.
    Cache(const project::Preferences& preferences, unsigned slots, Tier::Warn warn);
    ~Cache();

    // Nearest first.
    std::span<const std::unique_ptr<Tier>> tiers() const { return tiers_; }
    // Null unless there is a shared tier that this build may write to.
    Tier* writable_shared_tier() const;

    // Whether to look for one of the rule's results. `microseconds` is how long its action took last, or 0.
    // Unless `may_wait`, this goes by what is known already.
    bool is_worth_asking(Tier& tier, const project::Rule& rule, std::uint64_t microseconds, bool may_wait);
    bool is_worth_storing(const Tier& tier, const project::Rule& rule, std::uint64_t microseconds,
                          std::uint64_t bytes);
    void count_run(const project::Rule& rule, std::uint64_t microseconds, std::uint64_t bytes);
    void count_lookup(bool is_hit) { ++(is_hit ? hits_ : misses_); }
    // True once for each tier and blob: for blobs that many entries share.
    bool is_first_write(const Tier& tier, const Digest& blob);

    void in_background(std::function<void()> work);
    // Returns how much work is left after the time.
    std::size_t wait_for_background(std::chrono::milliseconds time);
    // When nothing is under way: saves costs and counts, and evicts.
    void finish();

private:
    struct RuleCosts {
        stored::CostsT earlier;
        stored::CostsT now;
        std::array<std::once_flag, 2> read_from;  // Each tier
    };

    RuleCosts& costs_of(const project::Rule& rule);
    std::optional<stored::CostsT> mean_of(const RuleCosts& costs);

    const unsigned slots_;
    const std::uint64_t local_size_;
    Tier::Warn warn_;
    std::once_flag warned_;
    std::vector<std::unique_ptr<Tier>> tiers_;
    FolderStore* local_folder_ = nullptr;
    std::atomic<std::uint64_t> hits_ = 0;
    std::atomic<std::uint64_t> misses_ = 0;

    std::mutex mutex_;
    std::map<Digest, RuleCosts> costs_;
    std::set<std::pair<const Tier*, Digest>> written_;
    std::size_t unfinished_ = 0;
    std::condition_variable all_finished_;
    std::unique_ptr<ThreadPool> writers_;
};

}  // namespace kiln::cache
