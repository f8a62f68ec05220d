#include "coordinator/execute/scheduler.hpp"

#include <algorithm>

namespace kiln::execute {

struct Scheduler::Site {
    std::string worker;
    Executor* executor = nullptr;
    unsigned slots = 0;
    unsigned used = 0;
    std::optional<std::string> closed_because;

    bool is_local() const { return worker.empty(); }
    // An action that wants more than the whole site gets the whole site.
    unsigned cost_of(const Action& action) const { return std::min(action.limits.cpus, slots); }
};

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

void Scheduler::execute(std::shared_ptr<Action> action, OnOutcome on_outcome) {
    std::unique_lock lock(mutex_);
    std::deque<Entry>& queue = queues_[{action->limits.pool, action->limits.remote}];
    queue.push_back({std::move(action), std::move(on_outcome), arrivals_++});
    ++queued_;
    dispatch(std::move(lock));
}

// Decides under the lock, and acts after it.
void Scheduler::dispatch(std::unique_lock<std::mutex> lock) {
    std::vector<std::pair<Site*, Entry>> starting;
    for (;;) {
        // What only this machine can run goes first; otherwise, first come, first served.
        const auto rank = [](const Entry& entry) {
            return std::pair(entry.action->limits.remote, entry.arrival);
        };
        std::deque<Entry>* best = nullptr;
        Site* best_site = nullptr;
        for (auto& [key, queue] : queues_) {
            if (queue.empty() || free_places_[key.first] == 0) continue;
            if (best != nullptr && rank(best->front()) < rank(queue.front())) continue;
            if (Site* site = site_for(*queue.front().action))
                std::tie(best, best_site) = std::pair(&queue, site);
        }
        if (best == nullptr) break;
        best_site->used += best_site->cost_of(*best->front().action);
        --free_places_[best->front().action->limits.pool];
        --queued_;
        starting.emplace_back(best_site, std::move(best->front()));
        best->pop_front();
    }

    std::vector<std::pair<std::string, std::deque<Entry>>> stranded;
    for (auto& [key, queue] : queues_) {
        if (std::optional<std::string> reason = queue.empty() ? std::nullopt : why_stranded(key.second)) {
            queued_ -= queue.size();
            stranded.emplace_back(std::move(*reason), std::exchange(queue, {}));
        }
    }
    lock.unlock();

    for (auto& [site, entry] : starting) run_on(*site, std::move(entry));
    for (const auto& [reason, entries] : stranded) {
        for (const Entry& entry : entries)
            entry.on_outcome({.result = worker::ActionResult::failure(reason)});
    }
}

Scheduler::Site* Scheduler::site_for(const Action& action) {
    // While there is plenty to do, a worker gets its next actions early, to fetch their inputs.
    const unsigned depth = queued_ > total_slots_ && action.limits.pool.empty() ? 2 : 1;
    const auto load = [](const Site& site) {
        return site.is_local() ? -1.0 : site.used / static_cast<double>(site.slots);
    };
    Site* best = nullptr;
    for (const std::unique_ptr<Site>& site : sites_) {
        if (site->closed_because || site->slots == 0 || !(site->is_local() || action.limits.remote)) continue;
        if (site->used + site->cost_of(action) > site->slots * (site->is_local() ? 1 : depth)) continue;
        if (best == nullptr || load(*site) < load(*best)) best = site.get();
    }
    return best;
}

std::optional<std::string> Scheduler::why_stranded(bool may_be_remote) const {
    std::string reasons;
    for (const std::unique_ptr<Site>& site : sites_) {
        if (!site->is_local() && !may_be_remote) continue;
        if (!site->closed_because) return std::nullopt;
        reasons += fmt::format("; worker {}: {}", site->worker, *site->closed_because);
    }
    return may_be_remote ? "there is no local slot (-j 0) and no worker" + reasons
                         : "its rule has `remote = false`, and there is no local slot (-j 0)";
}

void Scheduler::run_on(Site& site, Entry entry) {
    const std::shared_ptr<Action> action = entry.action;
    action->started(site.worker);
    site.executor->execute(action, [this, &site, entry = std::move(entry)](Outcome outcome) {
        const project::Limits& limits = entry.action->limits;
        std::unique_lock lock(mutex_);
        site.used -= site.cost_of(*entry.action);
        ++free_places_[limits.pool];
        if (outcome.lost) {
            queues_[{limits.pool, limits.remote}].push_front(entry);
            ++queued_;
        }
        dispatch(std::move(lock));
        outcome.worker = site.worker;
        if (!outcome.lost) entry.on_outcome(std::move(outcome));
    });
}

}  // namespace kiln::execute
