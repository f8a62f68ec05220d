#include "coordinator/execute/site.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::execute {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_early_a_slot = 64;

}  // namespace

void Site::open(SiteExecutor& executor, Terms terms, Time now) {
    if (std::exchange(executor_, &executor) != &executor) no_tools_because_.reset();
    terms_ = std::move(terms);
    closed_because_.reset();
    promote(now);
}

bool Site::close_to_tools(std::string reason) {
    return !std::exchange(no_tools_because_, std::move(reason));
}

bool Site::has_label(const std::string& label) const {
    return std::ranges::count(terms_.labels, label) > 0;
}

Site::Objection Site::objection(const Needs& needs) const {
    if (!is_local() && !needs.limits.remote) return Objection::only_local;
    if (!is_open()) return Objection::closed;
    if (needs.paused_on != nullptr && needs.paused_on != executor_) return Objection::paused_elsewhere;
    if (std::ranges::count(needs.avoided, this) > 0) return Objection::avoided;
    if (needs.is_tool && no_tools_because_) return Objection::tools;
    if (!std::ranges::all_of(needs.limits.labels, std::bind_front(&Site::has_label, this)))
        return Objection::labels;
    // Here there is nowhere better to go, and the limit may be only a generous one.
    if (!is_local() && needs.limits.memory_mib > terms_.memory_mib) return Objection::memory;
    return Objection::none;
}

std::string Site::why_unsuited(const Needs& needs) const {
    switch (objection(needs)) {
        case Objection::none: break;
        case Objection::closed: return closed_because_.value_or("it has not answered yet");
        case Objection::only_local: return "what is ready must run on the build's own machine";
        case Objection::paused_elsewhere: return "what is ready has begun elsewhere";
        case Objection::avoided: return "what is ready has failed here";
        case Objection::tools: return "it declines tools: " + no_tools_because_.value_or("");
        case Objection::labels:
            return fmt::format(
                "it lacks the label '{}'",
                *std::ranges::find_if_not(needs.limits.labels, std::bind_front(&Site::has_label, this)));
        case Objection::memory:
            return fmt::format("it has {} MiB of memory, and the rule asks for {}", terms_.memory_mib,
                               needs.limits.memory_mib);
    }
    return "";
}

bool Site::has_room(bool allows_early) const {
    if (!is_open() || terms_.share == 0) return false;
    return (free_slots() > 0 && early_.empty()) ||
           (allows_early && !is_local() && early_work_ < terms_.share * lead() &&
            early_.size() < terms_.share * max_early_a_slot);
}

Site::Room Site::room_for(const Needs& needs, bool allows_early) const {
    // If two such died together, either could be the cause.
    if (!has_room(allows_early) || (needs.is_last_try && last_tries_ > 0 && !is_local())) return Room::none;
    const bool fits = (slots_for(needs) <= free_slots() || running_.empty()) && has_memory_for(needs);
    if (fits && early_.empty()) return Room::now;
    const bool may_wait = !needs.is_large() && needs.limits.pool.empty() && !needs.is_last_try;
    return may_wait && allows_early && !is_local() ? Room::early : Room::none;
}

bool Site::is_contended(const Needs& needs) const {
    return running_slots_ + terms_.others + slots_for(needs) > terms_.slots;
}

Duration Site::lead() const {
    return 2 * overhead_ + 2ms;
}

std::uint64_t Site::missing_bytes(std::span<const Content> inputs, const Estimate& estimate) const {
    std::uint64_t bytes = 0;
    for (const Content& input : inputs)
        bytes += is_local() || large_files_.contains(input.digest) ? 0 : input.size;
    // It still has those that have not changed since.
    return estimate.last_worker == worker_ ? bytes / 4 : bytes;
}

Flights::iterator Site::board(Flight flight, const Needs& needs) {
    flight.site = this;
    flight.slots = slots_for(needs);
    flight.memory_mib = memory_for(needs);
    flight.is_last_try = needs.is_last_try;
    reserved_mib_ += flight.memory_mib;
    if (flight.is_last_try) ++last_tries_;
    if (flight.is_early) {
        early_work_ += flight.expected;
        return early_.insert(early_.end(), std::move(flight));
    }
    running_slots_ += flight.slots;
    return running_.insert(running_.end(), std::move(flight));
}

void Site::land(Flights::iterator flight, Duration overhead, Time now) {
    // The first actions also install programs, so the average starts low and leaves out the worst.
    if (overhead > 0us) overhead_ += (std::min<Duration>(overhead, 4 * overhead_ + 10ms) - overhead_) / 8;
    reserved_mib_ -= flight->memory_mib;
    if (flight->is_last_try) --last_tries_;
    if (flight->is_early) {
        early_work_ -= flight->expected;
        early_.erase(flight);
    } else {
        running_slots_ -= flight->slots;
        running_.erase(flight);
    }
    promote(now);
}

void Site::note_stored(const Digest& digest) {
    if (!is_local()) large_files_.insert(digest);
}

// A worker starts one build's actions in about the order they came, so it need not say when.
void Site::promote(Time now) {
    while (!early_.empty() && free_slots() > 0) {
        Flight& flight = early_.front();
        flight.is_early = false;
        flight.since = now;
        early_work_ -= flight.expected;
        running_slots_ += flight.slots;
        running_.splice(running_.end(), early_, early_.begin());
    }
}

}  // namespace kiln::execute
