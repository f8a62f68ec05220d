#include "worker/host_pool.hpp"

#include <algorithm>

namespace kiln::worker {

HostPool::HostPool(std::size_t slots, Launch launch)
    : launch_(std::move(launch)), max_idle_(2 * slots), max_paused_(std::max<std::size_t>(16, 4 * slots)) {}

wire::FinishedT HostPool::run(const Command& command, wire::RunT request, vfs::FileSource& files,
                              IdleSlots& idle_slots, const std::stop_token& cancelled) {
    auto host = acquire(request, command);
    // Whatever killed it as it waited is no fault of this action's.
    while (host->has_run && host->process.has_died()) {
        release(host, nullptr);
        host = acquire(request, command);
    }
    host->has_run = true;
    try {
        wire::FinishedT finished = [&] {
            const std::stop_callback abort(cancelled, [&] { host->process.abort(); });
            IdleSlots::Loan loan(idle_slots, request.cpus);
            return host->process.run(std::move(request), files, loan);
        }();
        const bool is_spent = !finished.death.empty() || cancelled.stop_requested();
        release(host, is_spent ? nullptr : finished.paused ? &paused_ : &idle_);
        return finished;
    } catch (...) {
        release(host, nullptr);
        throw;
    }
}

void HostPool::abandon(std::uint64_t run) {
    Hosts ended;  // Declared first, so that the process is waited for outside the lock.
    const std::scoped_lock lock(mutex_);
    if (const auto host = std::ranges::find(paused_, run, &Host::run); host != paused_.end())
        ended.splice(ended.begin(), paused_, host);
}

void HostPool::shut_down() {
    const std::scoped_lock lock(mutex_);
    shut_down_ = true;
    for (Hosts* hosts : {&busy_, &idle_, &paused_}) {
        for (Host& host : *hosts) host.process.abort();
    }
}

HostPool::Hosts::iterator HostPool::acquire(wire::RunT& request, const Command& command) {
    Hosts started;
    std::unique_lock lock(mutex_);
    if (const auto paused = std::ranges::find(paused_, request.resumes, &Host::run);
        paused != paused_.end()) {
        started.splice(started.begin(), paused_, paused);
    } else if (const auto idle = std::ranges::find(idle_, request.bundle, &Host::bundle);
               idle != idle_.end()) {
        started.splice(started.begin(), idle_, idle);
    } else if (!shut_down_) {
        lock.unlock();
        started.emplace_back(request.bundle, command, launch_);
        lock.lock();
    }
    if (shut_down_) throw Error("the build has gone");
    request.may_pause = request.may_pause && (request.resumes != 0 || paused_.size() < max_paused_);
    started.front().run = request.id;
    busy_.splice(busy_.begin(), started);
    return busy_.begin();
}

// A null destination ends the host.
void HostPool::release(Hosts::iterator host, Hosts* destination) {
    Hosts ended;
    const std::scoped_lock lock(mutex_);
    if (destination == nullptr) destination = &ended;
    destination->splice(destination->begin(), busy_, host);
    if (idle_.size() > max_idle_) ended.splice(ended.begin(), idle_, std::prev(idle_.end()));
}

}  // namespace kiln::worker
