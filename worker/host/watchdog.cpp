#include "worker/host/watchdog.hpp"

#include "common/machine.hpp"

#include <linux/kcmp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <map>

namespace kiln::worker {
namespace {

constexpr auto tick = std::chrono::milliseconds(10);

// Mapped files do not count: the kernel can take those pages back.
bool uses_more_than(std::uint64_t limit_kib, const std::vector<int>& threads) {
    std::map<std::uint64_t, std::uint64_t> parents;
    std::uint64_t total_kib = 0;
    for (const int thread : threads) {
        const KernelTable status(fmt::format("/proc/{}/status", thread));
        if (parents.emplace(status["Tgid"], status["PPid"]).second)
            total_kib += status["RssAnon"] + status["RssShmem"];
    }
    if (total_kib <= limit_kib) return false;

    // That counted twice what a child shares with its parent. This does not, but is much slower.
    total_kib = 0;
    for (const auto& [process, parent] : parents) {
        if (syscall(SYS_kcmp, process, parent, KCMP_VM, 0, 0) == 0) continue;
        const KernelTable shares(fmt::format("/proc/{}/smaps_rollup", process));
        total_kib += shares["Pss_Anon"] + shares["Pss_Shmem"];
    }
    return total_kib > limit_kib;
}

}  // namespace

Watchdog::Watchdog(const wire::JobT& job, Parent& parent, ListThreads list_threads, OnBreach on_breach) {
    if (job.timeout_seconds == 0 && job.memory_mib == 0) return;
    ticker_.emplace(tick, [this, &job, &parent, list_threads = std::move(list_threads),
                           on_breach = std::move(on_breach)] {
        const std::chrono::duration<double> time = parent.time_in_run();
        if (!breach_ && job.timeout_seconds > 0 && time.count() > job.timeout_seconds)
            breach_ = fmt::format("ran past its timeout of {} s", job.timeout_seconds);
        if (!breach_ && job.memory_mib > 0 && uses_more_than(job.memory_mib << 10, list_threads()))
            breach_ = fmt::format("used more than its memory limit of {} MiB", job.memory_mib);
        if (breach_) on_breach(*breach_);
    });
}

std::optional<std::string> Watchdog::finish() {
    ticker_.reset();
    return breach_;
}

}  // namespace kiln::worker
