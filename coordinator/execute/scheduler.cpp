#include "coordinator/execute/scheduler.hpp"

#include <algorithm>
#include <ranges>

namespace kiln::execute {

using namespace std::chrono_literals;

Scheduler::Scheduler(const std::map<std::string, std::uint32_t>& pools, Clock clock)
    : clock_(std::move(clock)), free_places_(pools) {
    free_places_[""] = std::numeric_limits<std::uint32_t>::max();
}

// Decides under the lock, and acts after it.
template <class Change>
void Scheduler::change(Change change) {
    Decisions decisions;
    {
        const std::scoped_lock lock(mutex_);
        now_ = clock_();
        change(decisions);
        fail_stranded(decisions);
        dispatch(decisions);
    }
    for (const std::function<void()>& step : decisions) step();
}

Site& Scheduler::add_site(std::string worker) {
    const std::scoped_lock lock(mutex_);
    Site& site = sites_.emplace_back(std::move(worker));
    if (site.is_local()) local_ = &site;
    has_workers_ = has_workers_ || !site.is_local();
    return site;
}

void Scheduler::open_site(Site& site, SiteExecutor& executor, Terms terms) {
    change([&](Decisions& /*decisions*/) {
        open_slots_ = open_slots_ + terms.share - (site.is_open() ? site.terms().share : 0);
        site.open(executor, std::move(terms), now_);
    });
}

void Scheduler::close_site(Site& site, const std::string& reason) {
    change([&](Decisions& /*decisions*/) {
        if (site.is_open()) {
            open_slots_ -= site.terms().share;
            last_loss_ = now_;
        }
        site.close(reason);
    });
}

void Scheduler::await_site(Site& site) {
    const std::scoped_lock lock(mutex_);
    if (site.is_open()) open_slots_ -= site.terms().share;
    site.await();
}

bool Scheduler::close_site_to_tools(Site& site, const std::string& reason) {
    bool is_news = false;
    change([&](Decisions& /*decisions*/) { is_news = site.close_to_tools(reason); });
    return is_news;
}

bool Scheduler::is_idle(const Site& site) {
    const std::scoped_lock lock(mutex_);
    return site.is_idle();
}

wire::DemandT Scheduler::demand_on(const Site& site) {
    const std::scoped_lock lock(mutex_);
    wire::DemandT demand;
    std::string why_idle = "nothing is ready to run";
    for (const auto& [needs, queue] : queues_) {
        const std::uint32_t places = free_places_[needs.limits.pool];
        if (!site.suits(needs)) {
            why_idle = site.why_unsuited(needs);
        } else if (places == 0) {
            why_idle = fmt::format("the pool '{}' is full", needs.limits.pool);
        } else if (stays_here(*queue.begin()->second, needs)) {
            why_idle = "what is ready is quicker to run than to send";
        } else {
            why_idle = needs.is_large() ? "the next action needs more slots or memory than are free"
                                        : "its actions are on their way";
            double slots = 0;
            for (const Site& other : sites_) slots += other.suits(needs) ? other.terms().slots : 0;
            const auto count = static_cast<double>(std::min<std::size_t>(queue.size(), places));
            demand.backlog +=
                count * std::min(needs.limits.cpus, site.terms().slots) * site.terms().slots / slots;
        }
    }
    if (site.free_slots() > 0) demand.why_idle = std::move(why_idle);
    return demand;
}

std::optional<std::string> Scheduler::why_waiting() {
    const std::scoped_lock lock(mutex_);
    for (const auto& [needs, queue] : queues_) {
        const Action& action = *queue.begin()->second->action;
        if (are_workers_listed_ && has_no_site(needs))
            return fmt::format("'{}': {}", action.job.outputs.front(), why_no_site(needs, action));
    }
    return std::nullopt;
}

void Scheduler::expect_workers(Duration patience) {
    const std::scoped_lock lock(mutex_);
    has_workers_ = true;
    are_workers_listed_ = false;
    patience_ = patience;
    last_loss_ = clock_();
}

void Scheduler::workers_listed(std::string problems) {
    change([&](Decisions& /*decisions*/) {
        are_workers_listed_ = true;
        listing_problems_ = std::move(problems);
    });
}

void Scheduler::execute(std::shared_ptr<Action> action, OnOutcome on_outcome) {
    auto job = std::make_shared<Job>(Job{std::move(action), std::move(on_outcome)});
    if (has_workers_) job->large_inputs = job->action->large_inputs();
    change([&](Decisions& /*decisions*/) {
        job->arrival = arrivals_++;
        enqueue(std::move(job));
    });
}

void Scheduler::withdraw(const std::function<bool(const Action&)>& is_unwanted) {
    change([&](Decisions& decisions) {
        const auto take = [&](const std::shared_ptr<Job>& job) {
            if (job->outcome || !is_unwanted(*job->action)) return false;
            job->give_up("it is no longer wanted");
            settle(job, decisions);
            return true;
        };
        for (auto& [needs, queue] : queues_)
            queued_ -= std::erase_if(queue, [&](const auto& entry) { return take(entry.second); });
        std::erase_if(queues_, [](const auto& entry) { return entry.second.empty(); });
        for (Site& site : sites_) {
            for (const Flights* flights : {&site.running(), &site.early()}) {
                for (const Flight& flight : *flights) take(flight.job);
            }
        }
    });
}

void Scheduler::tick() {
    change([&](Decisions& decisions) {
        dispatch(decisions);
        rebalance(decisions);
    });
}

void Scheduler::enqueue(std::shared_ptr<Job> job) {
    const Rank rank = job->rank();
    Queue& queue = queues_[job->needs()];
    queue.emplace(rank, std::move(job));
    ++queued_;
}

void Scheduler::dispatch(Decisions& decisions) {
    if (queued_ == 0) return;
    std::vector<Site*> sites;
    for (Site& site : sites_) {
        if (site.has_room(has_backlog())) sites.push_back(&site);
    }
    while (!sites.empty() && start_one(sites, decisions))
        std::erase_if(sites, [this](const Site* site) { return !site->has_room(has_backlog()); });
}

bool Scheduler::start_one(std::vector<Site*> sites, Decisions& decisions) {
    struct Candidate {
        std::pair<bool, Rank> order;
        decltype(queues_)::iterator queue;
        bool stays_here;
    };
    std::vector<Candidate> candidates;
    for (auto queue = queues_.begin(); queue != queues_.end(); ++queue) {
        if (free_places_[queue->first.limits.pool] == 0) continue;
        const auto& [rank, job] = *queue->second.begin();
        const bool stays = stays_here(*job, queue->first);
        candidates.push_back({{std::get<0>(rank) && std::get<1>(rank) && !stays, rank}, queue, stays});
    }
    std::ranges::sort(candidates, {}, &Candidate::order);

    std::vector<Site*> sites_with_memory = sites;
    for (const Candidate& candidate : candidates) {
        auto& [needs, queue] = *candidate.queue;
        std::vector<Site*>& allowed = needs.limits.memory_mib > 0 ? sites_with_memory : sites;
        const Choice choice = choose(*queue.begin()->second, needs, allowed);
        if (choice.site != nullptr && (!candidate.stays_here || choice.site->is_local())) {
            start(queue.extract(queue.begin()).mapped(), needs, choice, decisions);
            --queued_;
            if (queue.empty()) queues_.erase(candidate.queue);
            return true;
        }
        if (!needs.is_large() || allowed.empty()) continue;
        // One site is left to gather what is lacking, or smaller actions would keep this one out for ever.
        Site* const emptiest = *std::ranges::max_element(allowed, {}, [&wanted = needs](const Site* site) {
            return std::pair(site->suits(wanted), site->free_slots());
        });
        if (!emptiest->suits(needs)) continue;
        std::erase(sites_with_memory, emptiest);
        if (emptiest->has_memory_for(needs)) std::erase(sites, emptiest);
    }
    return false;
}

Scheduler::Choice Scheduler::choose(const Job& job, const Needs& needs, std::span<Site* const> sites) const {
    Choice best;
    std::tuple<bool, bool, bool, bool, std::size_t, std::uint64_t, double> best_cost;
    for (Site* site : sites) {
        const bool is_taken = !job.flights.empty() && job.flights.front()->site == site;
        const Site::Room room = is_taken || !site->suits(needs)
                                    ? Site::Room::none
                                    : site->room_for(needs, has_backlog() && job.flights.empty());
        if (room == Site::Room::none) continue;
        // What may have brought down a worker comes to this machine last.
        const bool is_worse_place = site->is_local() == !job.mishaps.empty();
        const std::tuple cost(room == Site::Room::early, site->is_contended(needs),
                              site->terms().slots < needs.limits.cpus, is_worse_place,
                              site->terms().labels.size(),
                              site->missing_bytes(job.large_inputs, job.action->estimate), site->load());
        if (best.site != nullptr && cost >= best_cost) continue;
        best = {site, room == Site::Room::early};
        best_cost = cost;
    }
    return best;
}

bool Scheduler::stays_here(const Job& job, const Needs& needs) const {
    if (local_ == nullptr || !local_->suits(needs) || !job.mishaps.empty() ||
        open_slots_ == local_->terms().share)
        return false;
    // Long actions may have all the local slots.
    const bool is_slot_near = local_->free_slots() > 0 || now_ - local_turnover_ < 250ms;
    return is_slot_near && forecaster_.is_quicker_here(*job.action, queued_ / local_->terms().slots);
}

void Scheduler::start(const std::shared_ptr<Job>& job, const Needs& needs, Choice choice,
                      Decisions& decisions) {
    Site& site = *choice.site;
    const bool is_rival = !job->flights.empty();
    // A resumed run is not the action's to start twice.
    job->has_raced = is_rival || needs.paused_on != nullptr;
    const auto flight = site.board({.job = job,
                                    .expected = forecaster_.expected(*job->action).value_or(1s),
                                    .is_early = choice.is_early,
                                    .since = now_,
                                    .moved_before = forecaster_.bytes_moved()},
                                   needs);
    job->flights.push_back(&*flight);
    --free_places_[needs.limits.pool];
    if (site.is_local()) local_turnover_ = now_;
    for (const Content& input : job->large_inputs) site.note_stored(input.digest);

    Attempt attempt{job->action, job->action->staging + (is_rival ? "rival-" : ""),
                    flight->cancel.get_token(), flight->recall.get_token(), is_rival};
    decisions.emplace_back(
        [this, &site, &executor = site.executor(), flight, attempt = std::move(attempt)]() mutable {
            attempt.action->started(site.worker());
            executor.execute(std::move(attempt), [this, flight](AttemptEnd end) {
                change([&](Decisions& next) { land(flight, std::move(end), next); });
            });
        });
}

void Scheduler::land(Flights::iterator flight, AttemptEnd end, Decisions& decisions) {
    const std::shared_ptr<Job> job = flight->job;
    Site& site = *flight->site;
    const bool was_running = !flight->is_early;
    forecaster_.learn_shipping(end, flight->moved_before);
    if (const worker::ActionResult& result = end.outcome.result;
        result.report.status == wire::Status::succeeded) {
        forecaster_.learn_run(*job->action, Duration(result.report.microseconds));
        for (const wire::OutputT& output : result.outputs) {
            if (output.size >= large_file_size) site.note_stored(output.digest);
        }
    }
    std::erase(job->flights, &*flight);
    ++free_places_[job->action->limits.pool];
    site.land(flight, end.overhead, now_);

    // A loser's paused run is abandoned with its outcome, which may wait for a process.
    if (end.outcome.paused && job->outcome)
        decisions.emplace_back([paused = std::move(end.outcome.paused)] {});
    job->take(std::move(end), site, was_running);
    settle(job, decisions);
}

// A result waits for its rival to end, since an attempt uses the action for as long as it lasts.
void Scheduler::settle(std::shared_ptr<Job> job, Decisions& decisions) {
    if (!job->outcome) {
        if (job->flights.empty()) enqueue(std::move(job));
    } else if (job->flights.empty()) {
        decisions.emplace_back([job] { job->report(); });
    } else {
        decisions.emplace_back([cancel = job->flights.front()->cancel] { cancel.request_stop(); });
    }
}

bool Scheduler::has_no_site(const Needs& needs) const {
    return std::ranges::none_of(sites_, [&](const Site& site) {
        // A paused tool starts afresh rather than wait for a worker that gives this build nothing.
        if (needs.paused_on != nullptr) return site.suits(needs) && site.terms().share > 0;
        return site.suits(needs) || (site.is_connecting() && (needs.limits.remote || site.is_local()));
    });
}

std::string Scheduler::why_no_site(const Needs& needs, const Action& action) const {
    std::string text = local_ == nullptr
                           ? "there is no local slot (-j 0)"
                           : fmt::format("this machine cannot run it ({})", local_->why_unsuited(needs));
    if (!needs.limits.remote) return fmt::format("{}, and {}", action.local_because, text);
    text += " and no worker can run it" + listing_problems_;
    for (const Site& site : sites_) {
        if (!site.is_local()) text += fmt::format("; worker {}: {}", site.worker(), site.why_unsuited(needs));
    }
    return text;
}

void Scheduler::fail_stranded(Decisions& decisions) {
    const bool may_one_come = !are_workers_listed_ || now_ < last_loss_ + patience_;
    const auto is_stranded = [&](const auto& entry) {
        const Needs& needs = entry.first;
        return (!may_one_come || !needs.limits.remote || needs.paused_on != nullptr) && has_no_site(needs);
    };
    for (auto entry = std::ranges::find_if(queues_, is_stranded); entry != queues_.end();
         entry = std::ranges::find_if(queues_, is_stranded)) {
        const auto stranded = queues_.extract(entry);
        queued_ -= stranded.mapped().size();
        const std::string why = why_no_site(stranded.key(), *stranded.mapped().begin()->second->action);
        for (const auto& [rank, job] : stranded.mapped()) {
            if (job->action->paused) {
                decisions.emplace_back([paused = std::exchange(job->action->paused, nullptr)] {});
            } else {
                job->give_up(why);
            }
            settle(job, decisions);
        }
    }
}

// Uses the slots that nothing in the queues can.
void Scheduler::rebalance(Decisions& decisions) {
    std::vector<Site*> idle;
    for (Site& site : sites_) {
        if (site.has_room(false)) idle.push_back(&site);
    }
    const auto is_gathering = [this](const auto& entry) {
        return entry.first.limits.cpus > 1 && free_places_[entry.first.limits.pool] > 0;
    };
    if (idle.empty() || std::ranges::any_of(queues_, is_gathering)) return;
    const auto free_site_for = [&](const Flight& flight, const Needs& needs) {
        const Choice choice = choose(*flight.job, needs, idle);
        return choice.site != nullptr && !choice.site->is_contended(needs) ? choice : Choice();
    };
    // The action's paused run belongs to the executor by now, so it is not looked at.
    const auto needs_of = [](const Job& job) {
        return Needs{job.action->family, job.action->limits, job.action->job.tool != nullptr};
    };
    unsigned movable = 0;
    for (const Site* site : idle) movable += site->free_slots();
    const auto recall_from = [&](const Site& site, const Flights& flights) {
        for (const Flight& flight : std::views::reverse(flights)) {
            if (movable == 0 || now_ - flight.since < 2 * site.lead() + 100ms ||
                flight.recall.stop_requested())
                continue;
            if (flight.job->has_raced || !flight.job->mishaps.empty() ||
                free_site_for(flight, needs_of(*flight.job)).site == nullptr)
                continue;
            decisions.emplace_back([recall = flight.recall] { recall.request_stop(); });
            --movable;
        }
    };
    for (Site& site : sites_) {
        recall_from(site, site.early());
        // What should be running may be waiting: for another build's action, or for an early one that
        // overtook it.
        const bool has_kept_early = !site.early().empty() && site.early().back().recall.stop_requested();
        if (site.terms().others > 0 || has_kept_early) recall_from(site, site.running());
    }
    for (Site& site : sites_) {
        for (const Flight& flight : site.running()) {
            Job& job = *flight.job;
            if (now_ - flight.since < forecaster_.overdue_after(*job.action) || !job.may_be_raced()) continue;
            const Needs needs = needs_of(job);
            if (const Choice choice = free_site_for(flight, needs); choice.site != nullptr)
                start(flight.job, needs, choice, decisions);
        }
    }
}

}  // namespace kiln::execute
