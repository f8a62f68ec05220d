#include "coordinator/execute/farm.hpp"

#include <algorithm>

namespace kiln::execute {

using namespace std::chrono_literals;
using wire::Condition;

Farm::Farm(FarmOptions options, bool has_local_slots, Scheduler& scheduler, Notices notices)
    : options_(std::move(options)),
      has_local_slots_(has_local_slots),
      scheduler_(scheduler),
      notices_(std::move(notices)) {
    scheduler_.expect_workers(options_.patience);
    roster_ticker_.emplace(1s, [this] { read_roster(); });
    ticker_.emplace(100ms, [this] { tick(); });
}

Farm::~Farm() {
    ticker_.reset();
    roster_ticker_.reset();
    // All of them first, since one's threads may still hand work to another.
    for (const auto& [address, member] : members_) {
        if (member.remote) member.remote->shut_down();
    }
}

void Farm::read_roster() {
    const Roster::Listing listing = options_.roster.read(100ms);
    const std::scoped_lock lock(mutex_);
    for (const auto& [address, name] : listing.workers) {
        const auto [entry, is_new] = members_.try_emplace(address);
        Member& member = entry->second;
        member.is_listed = true;
        if (!is_new) continue;
        // A name that had one address may have moved to another.
        const bool is_taken = std::ranges::any_of(
            members_, [&wanted = name](const auto& other) { return other.second.name == wanted; });
        member.name = is_taken ? address : name;
        member.site = &scheduler_.add_site(member.name);
        if (has_read_roster_) member.last_said = "";
        connect(address, member);
    }
    for (auto& [address, member] : members_) {
        if (listing.workers.contains(address) || !std::exchange(member.is_listed, false)) continue;
        member.is_leaving = true;
        do_without(member, "it is no longer listed", notices_.note);
    }
    std::string problems;
    for (const std::string& problem : listing.problems) {
        if (said_once_.insert(problem).second) notices_.warn(problem);
        problems += "; " + problem;
    }
    if (!listing.is_complete && !has_read_roster_) return;
    has_read_roster_ = true;
    say_if_alone();
    scheduler_.workers_listed(members_.empty() && problems.empty() ? "; none is listed"
                                                                   : std::move(problems));
}

void Farm::tick() {
    scheduler_.tick();
    std::vector<Member*> ending;
    {
        const std::scoped_lock lock(mutex_);
        const std::optional<std::string> wait = scheduler_.why_waiting();
        if (!std::exchange(has_said_wait_, wait.has_value()) && wait)
            notices_.note(
                fmt::format("waiting up to {} s for a worker for {}", options_.patience / 1s, *wait));
        for (auto& [address, member] : members_) {
            if (!member.remote) {
                if (member.is_listed && std::chrono::steady_clock::now() >= member.retry_at)
                    connect(address, member);
            } else if (member.is_gone || (member.is_leaving && scheduler_.is_idle(*member.site))) {
                ending.push_back(&member);
            } else if (member.terms) {
                wire::DemandT demand = scheduler_.demand_on(*member.site);
                if (demand.backlog != member.demand.backlog || demand.why_idle != member.demand.why_idle)
                    member.remote->tell(demand);
                member.demand = std::move(demand);
            }
        }
    }
    for (Member* member : ending) {
        // Outside the lock, which its events wait for.
        member->remote->shut_down();
        const std::scoped_lock lock(mutex_);
        if (member->terms) retired_.push_back(std::move(member->remote));
        member->remote.reset();
        member->retry_at = std::max(member->retry_at, std::chrono::steady_clock::now() + 1s);
    }
}

void Farm::connect(const std::string& address, Member& member) {
    member.terms.reset();
    member.demand = {};
    member.is_leaving = member.is_gone = false;
    RemoteExecutor::Events events;
    events.offered = [this, &member](const wire::WelcomeT& welcome, const wire::OfferT& offer) {
        const std::scoped_lock lock(mutex_);
        take_offer(member, welcome, offer);
    };
    events.gone = [this, &member](const std::string& reason, bool is_faulty) {
        const std::scoped_lock lock(mutex_);
        member.is_gone = true;
        if (reason == Socket::after_own_pause && !member.is_leaving) {
            member.last_said.reset();
            return scheduler_.await_site(*member.site);
        }
        if (is_faulty) member.retry_at = std::chrono::steady_clock::now() + 30s;
        if (!member.is_leaving) do_without(member, reason, notices_.warn);
    };
    events.declines_tools = [this, &member](const std::string& reason) {
        if (scheduler_.close_site_to_tools(*member.site, reason))
            notices_.warn(fmt::format("worker {} declines tools: {}", member.name, reason));
    };
    try {
        member.remote = std::make_unique<RemoteExecutor>(member.name, Address::parse(address),
                                                         options_.introduction, std::move(events));
    } catch (const std::exception& exception) {
        member.retry_at = std::chrono::steady_clock::now() + 30s;
        do_without(member, exception.what(), notices_.warn);
    }
}

void Farm::take_offer(Member& member, const wire::WelcomeT& welcome, const wire::OfferT& offer) {
    if (member.is_leaving || member.is_gone) return;
    const Terms& terms = member.terms.emplace(Terms{welcome.slots, std::min(offer.share, welcome.slots),
                                                    std::min(offer.others, welcome.slots), welcome.memory_mib,
                                                    welcome.labels});
    member.is_leaving = offer.condition == Condition::draining;
    if (offer.condition >= Condition::benched)
        return do_without(member, offer.why, member.is_leaving ? notices_.note : notices_.warn);

    if (!std::exchange(member.is_usable, true) && std::exchange(member.last_said, std::nullopt))
        notices_.note(fmt::format("worker {} has joined", member.name));
    if (!offer.why.empty() && said_once_.insert(member.name + offer.why).second)
        notices_.note(fmt::format("worker {} takes nothing for now: {}", member.name, offer.why));
    has_had_worker_ = true;
    has_said_alone_ = false;
    scheduler_.open_site(*member.site, *member.remote, terms);
}

// Says so once an absence, however often the worker is tried again.
void Farm::do_without(Member& member, const std::string& reason, const Warn& say) {
    scheduler_.close_site(*member.site, reason);
    if (std::exchange(member.is_usable, false) || member.last_said.value_or("").empty()) {
        say(fmt::format("going on without worker {}: {}", member.name, reason));
    }
    member.last_said = reason;
    say_if_alone();
}

void Farm::say_if_alone() {
    const auto gives_hope = [](const auto& entry) {
        return entry.second.is_usable || entry.second.last_said.value_or("").empty();
    };
    if (!has_local_slots_ || !has_read_roster_ || std::ranges::any_of(members_, gives_hope) ||
        std::exchange(has_said_alone_, true))
        return;
    notices_.note(fmt::format("{}, so the build finishes on this machine unless one joins",
                              has_had_worker_ ? "no worker is left" : "there is no worker"));
}

}  // namespace kiln::execute
