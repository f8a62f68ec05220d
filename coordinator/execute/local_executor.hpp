// Runs actions on this machine: in this process, or in a host process if they are to be isolated.
#pragma once

#include "common/thread_pool.hpp"
#include "coordinator/execute/executor.hpp"
#include "worker/host_pool.hpp"

#include <map>

namespace kiln::execute {

class LocalExecutor final : public Executor {
public:
    explicit LocalExecutor(unsigned slots) : hosts_(2 * std::size_t{slots}), threads_(slots) {}

    void execute(std::shared_ptr<Action> action, OnOutcome on_outcome) override;

private:
    worker::ActionResult run(Action& action);
    worker::ActionResult run_isolated(Action& action, vfs::FileSource& files);
    const worker::Plugin* loaded_plugin(const Program& program);

    std::mutex mutex_;
    std::map<std::uint32_t, std::optional<worker::Plugin>> plugins_;  // By program
    std::map<std::string, Digest> loaded_files_;                      // By path
    worker::HostPool hosts_;
    ThreadPool threads_;
};

}  // namespace kiln::execute
