// Runs actions on this machine: in this process, or in a host process if they are tools or isolated.
#pragma once

#include "common/thread_pool.hpp"
#include "coordinator/execute/executor.hpp"
#include "coordinator/execute/quarantine.hpp"
#include "worker/host_pool.hpp"

#include <map>

namespace kiln::execute {

struct LocalOptions {
    unsigned slots = 0;
    std::string state;                           // The folder for sandboxes and notes of crashes
    std::optional<std::array<int, 3>> terminal;  // The streams of an interactive tool
};

// How to start the host of tools on this machine.
Command tool_host_command(const Program& program, const std::string& state);
std::string sandboxes_in(const std::string& state);

class LocalExecutor final : public SiteExecutor {
public:
    LocalExecutor(LocalOptions options, Warn warn);

    void execute(Attempt attempt, OnEnd on_end) override;

private:
    Outcome run(const Attempt& attempt);
    Outcome run_in_host(const Attempt& attempt, vfs::FileSource& files);
    const worker::Plugin* loaded_plugin(const Program& program);

    LocalOptions options_;
    Quarantine quarantine_;
    std::mutex mutex_;
    std::map<std::uint32_t, std::optional<worker::Plugin>> plugins_;  // By program
    std::map<std::string, Digest> loaded_files_;                      // By path
    std::atomic<std::uint64_t> last_run_ = 0;
    std::atomic<unsigned> busy_slots_ = 0;
    worker::IdleSlots idle_slots_{
        [this] { return options_.slots - std::min(options_.slots, busy_slots_.load()); }};
    worker::HostPool hosts_;
    ThreadPool threads_;
};

}  // namespace kiln::execute
