// Queues actions, gives each to a site within the limits of its rule, and sees it through the faults of
// workers. It has no thread of its own, and knows the time only from its clock.
#pragma once

#include "coordinator/execute/forecaster.hpp"
#include "coordinator/execute/job.hpp"

#include <atomic>
#include <map>
#include <mutex>

namespace kiln::execute {

class Scheduler final : public Executor {
public:
    using Clock = std::function<Time()>;

    explicit Scheduler(const std::map<std::string, std::uint32_t>& pools,
                       Clock clock = std::chrono::steady_clock::now);

    // `worker` is empty for the local site. Until it is opened or closed, actions that need it wait.
    Site& add_site(std::string worker);
    // Also for new terms, and for a site that comes back.
    void open_site(Site& site, SiteExecutor& executor, Terms terms);
    // What it is running goes on. Actions that no other site can take fail with the reason.
    void close_site(Site& site, const std::string& reason);
    // The same, for tools alone. Returns false if it was closed to them already.
    bool close_site_to_tools(Site& site, const std::string& reason);
    // As if it had just been added.
    void await_site(Site& site);
    bool is_idle(const Site& site);
    wire::DemandT demand_on(const Site& site);

    // Actions that no site can take wait until workers have been listed, and for this long after the last
    // worker has gone.
    void expect_workers(Duration patience);
    void workers_listed(std::string problems);
    std::optional<std::string> why_waiting();

    void execute(std::shared_ptr<Action> action, OnOutcome on_outcome) override;
    // Fails the actions that `is_unwanted` picks, and cancels their attempts. One in this process runs on to
    // its end.
    void withdraw(const std::function<bool(const Action&)>& is_unwanted);
    // Several times a second, if there are workers: races stragglers, and moves what waits in the wrong
    // place.
    void tick();

private:
    using Queue = std::map<Rank, std::shared_ptr<Job>>;
    struct Choice {
        Site* site = nullptr;
        bool is_early = false;
    };
    // What has been decided under the lock, to be done after it.
    using Decisions = std::vector<std::function<void()>>;

    template <class Change>
    void change(Change change);
    // These need the mutex.
    void enqueue(std::shared_ptr<Job> job);
    void dispatch(Decisions& decisions);
    bool start_one(std::vector<Site*> sites, Decisions& decisions);
    Choice choose(const Job& job, const Needs& needs, std::span<Site* const> sites) const;
    bool stays_here(const Job& job, const Needs& needs) const;
    void start(const std::shared_ptr<Job>& job, const Needs& needs, Choice choice, Decisions& decisions);
    void land(Flights::iterator flight, AttemptEnd end, Decisions& decisions);
    void settle(std::shared_ptr<Job> job, Decisions& decisions);
    bool has_no_site(const Needs& needs) const;
    std::string why_no_site(const Needs& needs, const Action& action) const;
    void fail_stranded(Decisions& decisions);
    void rebalance(Decisions& decisions);
    bool has_backlog() const { return queued_ > open_slots_; }

    const Clock clock_;
    std::atomic<bool> has_workers_ = false;
    std::mutex mutex_;
    Time now_ = clock_();
    std::list<Site> sites_;
    const Site* local_ = nullptr;
    std::map<Needs, Queue> queues_;  // None is empty
    std::map<std::string, std::uint32_t> free_places_;
    Forecaster forecaster_;
    std::uint64_t arrivals_ = 0;
    std::size_t queued_ = 0;
    std::size_t open_slots_ = 0;
    Time local_turnover_;

    bool are_workers_listed_ = true;
    std::string listing_problems_;
    Duration patience_{};
    Time last_loss_ = now_;
};

}  // namespace kiln::execute
