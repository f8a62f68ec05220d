// Queues actions, and gives each to an executor with free slots, within the limits of its rule.
#pragma once

#include "coordinator/execute/executor.hpp"

#include <map>
#include <mutex>

namespace kiln::execute {

class Scheduler final : public Executor {
public:
    struct Site;

    explicit Scheduler(const std::map<std::string, std::uint32_t>& pools);
    ~Scheduler() override;

    // `worker` is empty for the local site. A site gets nothing until it is opened.
    Site& add_site(std::string worker);
    void open_site(Site& site, Executor& executor, unsigned slots);
    // Actions that no other site can take then fail with the reason.
    void close_site(Site& site, const std::string& reason);
    // The same, for tools alone. Returns false if it was closed to them already.
    bool close_site_to_tools(Site& site, const std::string& reason);

    void execute(std::shared_ptr<Action> action, OnOutcome on_outcome) override;

private:
    struct Entry {
        std::shared_ptr<Action> action;
        OnOutcome on_outcome;
    };
    // What has begun goes first, then what only this machine can run, then the longest, by powers of two;
    // otherwise, first come, first served.
    using Rank = std::tuple<bool, bool, int, std::uint64_t>;
    using Queue = std::map<Rank, Entry>;
    // Actions that the same sites and pool places suit, so that only the first need be considered.
    struct Class {
        std::string pool;
        bool may_be_remote = true;
        bool is_tool = false;
        const Executor* paused_on = nullptr;

        static Class of(const Action& action);
        auto operator<=>(const Class&) const = default;
    };

    void dispatch(std::unique_lock<std::mutex> lock);
    Site* site_for(const Class& kind, const Action& action);
    std::optional<std::string> why_stranded(const Class& kind) const;
    void run_on(Site& site, const Rank& rank, Entry entry);

    std::mutex mutex_;
    std::vector<std::unique_ptr<Site>> sites_;
    std::map<Class, Queue> queues_;
    std::map<std::string, std::uint32_t> free_places_;
    std::uint64_t arrivals_ = 0;
    std::size_t queued_ = 0;
    std::size_t total_slots_ = 0;
};

}  // namespace kiln::execute
