// Runs a tool's process tree under ptrace, and ends all of it when the first process ends.
#pragma once

#include "vfs/sandbox/spawner.hpp"
#include "vfs/sandbox/tracee.hpp"

#include <functional>
#include <map>
#include <mutex>
#include <set>

namespace kiln::vfs {

struct Ending {
    int status = 0;           // As from waitpid
    std::string not_started;  // Why, if the program never began
};

class Tracer {
public:
    using OnCall = std::function<void(Tracee&)>;

    // Always from the same thread. An exception from `on_call` ends the tool, and passes through.
    Ending run(const wire::ToolT& tool, const Confinement& confinement, const OnCall& on_call);

    // Ends the spawner, and with it the namespaces that only it was in.
    void end_all();

    // These two are for other threads.
    void interrupt();
    std::vector<int> threads();

private:
    Ending follow(const OnCall& on_call);
    void resume(int thread, int status, const OnCall& on_call);

    std::mutex mutex_;
    std::unique_ptr<Spawner> spawner_;
    int spawner_id_ = 0;  // 0 once it has been reaped
    std::set<int> threads_;

    const Filter* filter_ = nullptr;
    std::string hidden_prefix_;
    std::map<int, Tracee::Restoration> restorations_;
    int unseen_threads_ = 0;
    bool has_begun_ = false;
    // A thread or process that dies in the middle of a fork leaves a child that nobody has announced.
    bool may_have_strays_ = false;
};

}  // namespace kiln::vfs
