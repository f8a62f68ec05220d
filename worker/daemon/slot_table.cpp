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
    Use use{machine_.slots - free_.slots, busy_seconds_};
    if (const Tenant* next = next_tenant()) {
        const Claim& claim = next->waiting_.front()->claim;
        use.obstacle = claim.slots > free_.slots
                           ? fmt::format("the next action needs {} slots", claim.slots)
                           : fmt::format("the next action needs {} MiB of memory", claim.memory_mib);
    }
    return use;
}

SlotTable::Claim SlotTable::within_machine(Claim claim) const {
    return {std::clamp(claim.slots, 1U, machine_.slots), std::min(claim.memory_mib, machine_.memory_mib)};
}

SlotTable::Tenant* SlotTable::next_tenant() const {
    const auto first = std::ranges::min_element(tenants_, {}, [](const Tenant* tenant) {
        return std::tuple(tenant->waiting_.empty(), tenant->priority_, tenant->busy_slots_,
                          tenant->last_served_);
    });
    return first == tenants_.end() || (*first)->waiting_.empty() ? nullptr : *first;
}

// A large claim holds up smaller ones, or they would keep it out for ever.
void SlotTable::grant() {
    while (Tenant* tenant = next_tenant()) {
        Tenant::Request& request = *tenant->waiting_.front();
        if (request.claim.slots > free_.slots || request.claim.memory_mib > free_.memory_mib) return;
        count_time();
        free_.slots -= request.claim.slots;
        free_.memory_mib -= request.claim.memory_mib;
        tenant->busy_slots_ += request.claim.slots;
        tenant->last_served_ = ++grants_;
        tenant->waiting_.pop_front();
        request.is_granted = true;
        request.decided.notify_one();
    }
}

void SlotTable::count_time() {
    const Clock::time_point now = Clock::now();
    const std::chrono::duration<double> passed = now - std::exchange(counted_until_, now);
    busy_seconds_ += passed.count() * (machine_.slots - free_.slots);
}

}  // namespace kiln::worker
