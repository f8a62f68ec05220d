#include "worker/host_pool.hpp"

#include <algorithm>

namespace kiln::worker {

wire::FinishedT HostPool::run(const Command& command, wire::RunT request, vfs::FileSource& files) {
    const auto host = acquire(request.bundle, command);
    try {
        wire::FinishedT finished = host->process.run(std::move(request), files);
        release(host, finished.death.empty());
        return finished;
    } catch (...) {
        release(host, false);
        throw;
    }
}

void HostPool::shut_down() {
    const std::scoped_lock lock(mutex_);
    shut_down_ = true;
    for (const Hosts* hosts : {&busy_, &idle_}) {
        for (const Host& host : *hosts) host.process.abort();
    }
}

HostPool::Hosts::iterator HostPool::acquire(std::uint32_t bundle, const Command& command) {
    Hosts started;
    std::unique_lock lock(mutex_);
    if (const auto idle = std::ranges::find(idle_, bundle, &Host::bundle); idle != idle_.end()) {
        started.splice(started.begin(), idle_, idle);
    } else if (!shut_down_) {
        lock.unlock();
        started.emplace_back(bundle, command);
        lock.lock();
    }
    if (shut_down_) throw Error("the build has gone");
    busy_.splice(busy_.begin(), started);
    return busy_.begin();
}

void HostPool::release(Hosts::iterator host, bool reusable) {
    Hosts ended;  // Declared first, so that the processes are waited for outside the lock.
    const std::scoped_lock lock(mutex_);
    Hosts& destination = reusable ? idle_ : ended;
    destination.splice(destination.begin(), busy_, host);
    if (idle_.size() > max_idle_) ended.splice(ended.begin(), idle_, std::prev(idle_.end()));
}

}  // namespace kiln::worker
