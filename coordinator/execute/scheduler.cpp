#include "coordinator/execute/scheduler.hpp"

#include <algorithm>

namespace kiln::execute {

struct Scheduler::Site {
    std::string worker;
    Executor* executor = nullptr;
    unsigned slots = 0;
    unsigned used = 0;
    std::optional<std::string> closed_because;
    std::optional<std::string> no_tools_because;

    const std::optional<std::string>& refusal(const Class& kind) const {
        return closed_because || !kind.is_tool ? closed_because : no_tools_because;
    }
    bool suits(const Class& kind) const {
        return (is_local() || kind.may_be_remote) &&
               (kind.paused_on == nullptr || kind.paused_on == executor);
    }
    bool is_local() const { return worker.empty(); }
    // An action that wants more than the whole site gets the whole site.
    unsigned cost_of(const Action& action) const { return std::min(action.limits.cpus, slots); }
};

Scheduler::Class Scheduler::Class::of(const Action& action) {
    return {action.limits.pool, action.limits.remote, action.job.tool != nullptr,
            action.paused ? &action.paused->executor() : nullptr};
}

Scheduler::Scheduler(const std::map<std::string, std::uint32_t>& pools) : free_places_(pools) {
    free_places_[""] = std::numeric_limits<std::uint32_t>::max();
}

Scheduler::~Scheduler() = default;

Scheduler::Site& Scheduler::add_site(std::string worker) {
    const std::scoped_lock lock(mutex_);
    return *sites_.emplace_back(std::make_unique<Site>(Site{.worker = std::move(worker)}));
}

void Scheduler::open_site(Site& site, Executor& executor, unsigned slots) {
    std::unique_lock lock(mutex_);
    if (site.closed_because) return;
    site.executor = &executor;
    site.slots = slots;
    total_slots_ += slots;
    dispatch(std::move(lock));
}

void Scheduler::close_site(Site& site, const std::string& reason) {
    std::unique_lock lock(mutex_);
    if (site.closed_because) return;
    site.closed_because = reason;
    total_slots_ -= site.slots;
    dispatch(std::move(lock));
}

bool Scheduler::close_site_to_tools(Site& site, const std::string& reason) {
    std::unique_lock lock(mutex_);
    if (site.no_tools_because) return false;
    site.no_tools_because = reason;
    dispatch(std::move(lock));
    return true;
}

void Scheduler::execute(std::shared_ptr<Action> action, OnOutcome on_outcome) {
    std::unique_lock lock(mutex_);
    const Rank rank(!action->paused, action->limits.remote,
                    -static_cast<int>(std::bit_width(action->expected_microseconds / 1000)), arrivals_++);
    Queue& queue = queues_[Class::of(*action)];
    queue.emplace(rank, Entry{std::move(action), std::move(on_outcome)});
    ++queued_;
    dispatch(std::move(lock));
}

// Decides under the lock, and acts after it.
void Scheduler::dispatch(std::unique_lock<std::mutex> lock) {
    std::vector<std::pair<Site*, Queue::node_type>> starting;
    for (;;) {
        Queue* best = nullptr;
        Site* best_site = nullptr;
        for (auto& [kind, queue] : queues_) {
            if (queue.empty() || free_places_[kind.pool] == 0) continue;
            if (best != nullptr && best->begin()->first < queue.begin()->first) continue;
            if (Site* site = site_for(kind, *queue.begin()->second.action))
                std::tie(best, best_site) = std::pair(&queue, site);
        }
        if (best == nullptr) break;
        const Action& action = *best->begin()->second.action;
        best_site->used += best_site->cost_of(action);
        --free_places_[action.limits.pool];
        --queued_;
        starting.emplace_back(best_site, best->extract(best->begin()));
    }

    std::vector<std::pair<std::string, Queue>> stranded;
    for (auto& [kind, queue] : queues_) {
        if (std::optional<std::string> reason = queue.empty() ? std::nullopt : why_stranded(kind)) {
            queued_ -= queue.size();
            stranded.emplace_back(std::move(*reason), std::exchange(queue, {}));
        }
    }
    lock.unlock();

    for (auto& [site, taken] : starting) run_on(*site, taken.key(), std::move(taken.mapped()));
    for (const auto& [reason, entries] : stranded) {
        for (const auto& [rank, entry] : entries) {
            if (std::exchange(entry.action->paused, nullptr)) {
                execute(entry.action, entry.on_outcome);
            } else if (entry.action->limits.remote) {
                entry.on_outcome(
                    {worker::ActionResult::failure("there is no local slot (-j 0) and no worker" + reason)});
            } else {
                entry.on_outcome({worker::ActionResult::failure(
                    fmt::format("{}, and there is no local slot (-j 0)", entry.action->local_because))});
            }
        }
    }
}

Scheduler::Site* Scheduler::site_for(const Class& kind, const Action& action) {
    // While there is plenty to do, a worker gets its next actions early, to fetch their inputs.
    const unsigned depth = queued_ > total_slots_ && action.limits.pool.empty() ? 2 : 1;
    const auto load = [](const Site& site) {
        return site.is_local() ? -1.0 : site.used / static_cast<double>(site.slots);
    };
    Site* best = nullptr;
    for (const std::unique_ptr<Site>& site : sites_) {
        if (site->refusal(kind) || site->slots == 0 || !site->suits(kind)) continue;
        if (site->used + site->cost_of(action) > site->slots * (site->is_local() ? 1 : depth)) continue;
        if (best == nullptr || load(*site) < load(*best)) best = site.get();
    }
    return best;
}

std::optional<std::string> Scheduler::why_stranded(const Class& kind) const {
    std::string reasons;
    for (const std::unique_ptr<Site>& site : sites_) {
        if (!site->suits(kind)) continue;
        const std::optional<std::string>& refusal = site->refusal(kind);
        if (!refusal) return std::nullopt;
        reasons += fmt::format("; worker {}: {}", site->worker, *refusal);
    }
    return reasons;
}

void Scheduler::run_on(Site& site, const Rank& rank, Entry entry) {
    const std::shared_ptr<Action> action = entry.action;
    action->started(site.worker);
    site.executor->execute(action, [this, &site, rank, entry = std::move(entry)](Outcome outcome) {
        const project::Limits& limits = entry.action->limits;
        std::unique_lock lock(mutex_);
        site.used -= site.cost_of(*entry.action);
        ++free_places_[limits.pool];
        if (outcome.lost) {
            queues_[Class::of(*entry.action)].emplace(rank, entry);
            ++queued_;
        }
        dispatch(std::move(lock));
        outcome.worker = site.worker;
        if (!outcome.lost) entry.on_outcome(std::move(outcome));
    });
}

}  // namespace kiln::execute
