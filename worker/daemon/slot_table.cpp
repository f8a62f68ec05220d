#include "worker/daemon/slot_table.hpp"

#include <algorithm>
#include <cmath>

namespace kiln::worker {

unsigned share_of(std::size_t build, std::span<const Appetite> builds, unsigned slots) {
    double left = slots;
    std::vector<double> rivals;
    for (std::size_t other = 0; other < builds.size(); ++other) {
        if (builds[other].priority < builds[build].priority) left -= builds[other].slots;
        if (builds[other].priority == builds[build].priority && other != build)
            rivals.push_back(builds[other].slots);
    }
    // What the modest ones leave is split among the rest.
    std::ranges::sort(rivals, std::greater());
    const auto even_split = [&] { return left / static_cast<double>(rivals.size() + 1); };
    for (; !rivals.empty() && rivals.back() < even_split(); rivals.pop_back()) left -= rivals.back();
    return left > 0 ? static_cast<unsigned>(std::ceil(even_split())) : 0;
}

SlotTable::Tenant::Tenant(SlotTable& table, wire::Priority priority) : table_(table), priority_(priority) {
    const std::scoped_lock lock(table_.mutex_);
    table_.tenants_.push_back(this);
}

SlotTable::Tenant::~Tenant() {
    const std::scoped_lock lock(table_.mutex_);
    table_.tenants_.remove(this);
}

bool SlotTable::Tenant::acquire(Claim claim, const std::stop_token& cancelled) {
    std::unique_lock lock(table_.mutex_);
    if (!is_open_ || cancelled.stop_requested()) return false;
    Request request{table_.within_machine(claim)};
    waiting_.push_back(&request);
    table_.grant();
    if (request.decided.wait(lock, cancelled, [&] { return request.is_granted.has_value(); }))
        return request.is_granted == true;
    waiting_.remove(&request);
    table_.grant();
    return false;
}

void SlotTable::Tenant::release(Claim claim) {
    claim = table_.within_machine(claim);
    const std::scoped_lock lock(table_.mutex_);
    table_.count_time();
    busy_slots_ -= claim.slots;
    table_.free_.slots += claim.slots;
    table_.free_.memory_mib += claim.memory_mib;
    table_.grant();
}

void SlotTable::Tenant::set_open(bool is_open) {
    const std::scoped_lock lock(table_.mutex_);
    is_open_ = is_open;
    if (is_open) return;
    for (Request* request : std::exchange(waiting_, {})) {
        request->is_granted = false;
        request->decided.notify_one();
    }
    table_.grant();
}

unsigned SlotTable::Tenant::busy_slots() {
    const std::scoped_lock lock(table_.mutex_);
    return busy_slots_;
}

SlotTable::Use SlotTable::use() {
    const std::scoped_lock lock(mutex_);
    count_time();
    return {machine_.slots - free_.slots, busy_seconds_, obstacle_};
}

SlotTable::Claim SlotTable::within_machine(Claim claim) const {
    return {std::clamp(claim.slots, 1U, machine_.slots), std::min(claim.memory_mib, machine_.memory_mib)};
}

void SlotTable::grant() {
    while (grant_one()) {
    }
}

// A claim that does not fit holds up those that want the same, or they would keep it out for ever.
bool SlotTable::grant_one() {
    obstacle_.clear();
    if (free_.slots == 0) return false;
    tenants_.sort([](const Tenant* first, const Tenant* second) {
        return std::tie(first->priority_, first->busy_slots_, first->last_served_) <
               std::tie(second->priority_, second->busy_slots_, second->last_served_);
    });
    for (Tenant* tenant : tenants_) {
        for (auto place = tenant->waiting_.begin(); place != tenant->waiting_.end(); ++place) {
            Tenant::Request& request = **place;
            const Claim& claim = request.claim;
            if (claim.memory_mib > 0 && !obstacle_.empty()) continue;
            if (claim.memory_mib > free_.memory_mib) {
                obstacle_ = fmt::format("the next action needs {} MiB of memory", claim.memory_mib);
                continue;
            }
            if (claim.slots > free_.slots) {
                obstacle_ = fmt::format("the next action needs {} slots", claim.slots);
                return false;
            }
            count_time();
            free_.slots -= claim.slots;
            free_.memory_mib -= claim.memory_mib;
            tenant->busy_slots_ += claim.slots;
            tenant->last_served_ = ++grants_;
            tenant->waiting_.erase(place);
            request.is_granted = true;
            request.decided.notify_one();
            return true;
        }
    }
    return false;
}

void SlotTable::count_time() {
    const Clock::time_point now = Clock::now();
    const std::chrono::duration<double> passed = now - std::exchange(counted_until_, now);
    busy_seconds_ += passed.count() * (machine_.slots - free_.slots);
}

}  // namespace kiln::worker
