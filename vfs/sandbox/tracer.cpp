#include "vfs/sandbox/tracer.hpp"

#include "vfs/sandbox/namespaces.hpp"

#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace kiln::vfs {
namespace {

// So that a tool's processes have the same ids in every run.
constexpr int spawner_process_id = 90;
constexpr int first_process_id = 100;

}  // namespace

Ending Tracer::run(const wire::ToolT& tool, const Confinement& confinement, const OnCall& on_call) {
    const bool has_namespaces = !confinement.root.empty();
    if (std::exchange(filter_, confinement.filter) != confinement.filter) end_all();
    if (spawner_id_ == 0) {
        if (has_namespaces) set_last_process_id(spawner_process_id - 1);
        spawner_ = std::make_unique<Spawner>(confinement);
        const std::scoped_lock lock(mutex_);
        spawner_id_ = spawner_->id();
    }
    if (has_namespaces) set_last_process_id(first_process_id - 1);
    hidden_prefix_ = confinement.hidden_prefix;
    unseen_threads_ = 0;
    has_begun_ = may_have_strays_ = false;
    try {
        spawner_->start(tool);
        Ending ending = follow(on_call);
        if (!threads_.empty() || unseen_threads_ != 0 || may_have_strays_ || spawner_id_ == 0) end_all();
        if (!has_begun_) ending.not_started = spawner_->problem();
        return ending;
    } catch (...) {
        end_all();
        throw;
    }
}

void Tracer::interrupt() {
    const std::scoped_lock lock(mutex_);
    if (spawner_id_ != 0) kill(spawner_id_, SIGKILL);
}

std::vector<int> Tracer::threads() {
    const std::scoped_lock lock(mutex_);
    return {threads_.begin(), threads_.end()};
}

Ending Tracer::follow(const OnCall& on_call) {
    Ending ending;
    for (int first = 0;;) {
        int status = 0;
        const int thread = static_cast<int>(TEMP_FAILURE_RETRY(waitpid(-1, &status, __WALL)));
        if (thread < 0) throw_system_error("the tool", "wait for");
        std::unique_lock lock(mutex_);
        if (WIFSTOPPED(status)) {
            if (thread != spawner_id_ && threads_.insert(thread).second) --unseen_threads_;
            if (first == 0 && thread != spawner_id_) first = thread;
            lock.unlock();
            resume(thread, status, on_call);
            continue;
        }
        threads_.erase(thread);
        restorations_.erase(thread);
        may_have_strays_ = may_have_strays_ || WIFSIGNALED(status);
        const bool is_spawner = thread == spawner_id_;
        if (is_spawner) spawner_id_ = 0;
        if (!is_spawner && thread != first) continue;
        ending.status = is_spawner ? SIGKILL : status;
        // If the program never began, the spawner is about to say why.
        if (is_spawner || has_begun_ || WIFSIGNALED(status)) return ending;
    }
}

void Tracer::resume(int thread, int status, const OnCall& on_call) {
    int signal = WSTOPSIG(status);
    auto request = PTRACE_CONT;
    switch (status >> 16) {
        case 0:
            if (signal != (SIGTRAP | 0x80)) break;  // On its way to the tool
            if (const auto restoration = restorations_.extract(thread)) restoration.mapped().apply(thread);
            signal = 0;
            break;
        case PTRACE_EVENT_SECCOMP:
            if (std::optional<Tracee> tracee = Tracee::stopped(thread)) {
                on_call(*tracee);
                if (const std::optional<Tracee::Restoration> restoration = tracee->commit()) {
                    restorations_.insert_or_assign(thread, *restoration);
                    request = PTRACE_SYSCALL;
                }
            }
            break;
        case PTRACE_EVENT_CLONE: may_have_strays_ = true; [[fallthrough]];
        case PTRACE_EVENT_FORK:
        case PTRACE_EVENT_VFORK: ++unseen_threads_; break;
        case PTRACE_EVENT_EXEC: {
            // A thread that execs takes its leader's id, and its own ends without a word.
            unsigned long former = 0;
            ptrace(PTRACE_GETEVENTMSG, thread, nullptr, &former);
            if (const auto tracee = hidden_prefix_.empty() ? std::nullopt : Tracee::stopped(thread))
                tracee->strip_from_script_path(hidden_prefix_);
            const std::scoped_lock lock(mutex_);
            if (static_cast<int>(former) != thread) threads_.erase(static_cast<int>(former));
            restorations_.erase(static_cast<int>(former));
            has_begun_ = true;
            break;
        }
        case PTRACE_EVENT_STOP:
            if (signal != SIGTRAP) request = PTRACE_LISTEN;  // Job control: it stays stopped
            break;
        default: break;
    }
    ptrace(request, thread, nullptr, static_cast<long>(status >> 16 == 0 ? signal : 0));
}

void Tracer::end_all() {
    const std::scoped_lock lock(mutex_);
    if (spawner_id_ != 0) kill(std::exchange(spawner_id_, 0), SIGKILL);
    for (const int thread : std::exchange(threads_, {})) kill(thread, SIGKILL);
    restorations_.clear();
    for (int status = 0, thread = 0;
         (thread = static_cast<int>(TEMP_FAILURE_RETRY(waitpid(-1, &status, __WALL)))) > 0;) {
        if (WIFSTOPPED(status)) kill(thread, SIGKILL);
    }
}

}  // namespace kiln::vfs
