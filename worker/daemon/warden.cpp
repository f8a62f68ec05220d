#include "worker/daemon/warden.hpp"

#include "common/pipe.hpp"
#include "common/process.hpp"
#include "vfs/sandbox/landlock.hpp"
#include "vfs/sandbox/namespaces.hpp"
#include "vfs/tool_paths.hpp"

#include <grp.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <sstream>

namespace kiln::worker {
namespace {

std::string why_tools_cannot_run() {
    const pid_t trial = fork();
    if (trial == 0) {
        prctl(PR_SET_DUMPABLE, 1);
        _exit(vfs::enter_namespaces() ? 1 : ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) != 0 ? 2 : 0);
    }
    int status = -1;
    waitpid(trial, &status, 0);
    if (status == 0) return "";
    if (shell_status(status) == 2) return "ptrace is forbidden";
    return fmt::format("user namespaces cannot be nested. {}", vfs::namespace_remedy);
}

wire::ConfinedT confine(const std::string& folder) {
    std::ignore = setgroups(0, nullptr);
    wire::ConfinedT confined;
    const std::optional<std::string> no_namespaces = vfs::enter_namespaces();
    confined.has_own_root = !no_namespaces;
    if (chdir(folder.c_str()) != 0) throw_system_error(folder, "enter");
    if (confined.has_own_root) {
        for (const char* device : vfs::harmless_devices) vfs::share_mount(device, fmt::format(".{}", device));
        vfs::share_mount("/proc", "proc");
        vfs::share_mount("work", "work");
        vfs::replace_root(folder);
        if (unshare(CLONE_NEWIPC) != 0) throw_system_error("an IPC namespace", "create");
    }
    vfs::become_nobody(confined.has_own_root);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_DUMPABLE, 0);
    umask(022);

    if (no_namespaces) {
        if (!vfs::lock_into(".", "work"))
            throw Error("this kernel has no Landlock, and {}. {}", *no_namespaces, vfs::namespace_remedy);
        confined.no_tools = fmt::format("{}. {}", *no_namespaces, vfs::namespace_remedy);
    } else if (access("/proc/sys/kernel/core_pattern", W_OK) == 0) {
        throw Error("root cannot change its user here; run kiln-worker as an ordinary user");
    } else {
        confined.no_tools = why_tools_cannot_run();
    }
    return confined;
}

// Runs one process until it ends or the worker sends a second message, and reports its wait status.
void keep(Pipe::Files files) {
    auto& [line, console, channel] = files;
    const Pipe pipe(std::move(line));
    std::optional<wire::Message> request = pipe.receive();
    if (!request) return;
    try {
        std::signal(SIGCHLD, SIG_DFL);
        Process process(
            {wire::expect<wire::ToolT>(std::move(*request)).arguments, std::vector<std::string>()}, console,
            &channel);
        close(Process::channel_descriptor);
        channel.close();
        const File ended(static_cast<int>(syscall(SYS_pidfd_open, process.id(), 0)), "a process");
        pollfd watched[] = {{ended.descriptor(), POLLIN, 0}, {pipe.descriptor(), POLLIN, 0}};
        TEMP_FAILURE_RETRY(poll(watched, std::size(watched), -1));
        if (watched[1].revents != 0) return;
        kill(-process.id(), SIGKILL);
        wire::FinishedT ending;
        ending.exit_status = process.wait();
        pipe.send(wire::message(std::move(ending)));
    } catch (const Error& error) {
        console.write(error.what());
    }
}

// A process namespace would do this, but not every jail has one.
void end_descendants() {
    std::signal(SIGCHLD, SIG_DFL);
    do {
        std::istringstream children(File::open("/proc/thread-self/children").read_all());
        for (pid_t child = 0; children >> child;) kill(child, SIGKILL);
    } while (wait(nullptr) > 0);
}

}  // namespace

void be_warden(const std::string& folder) {
    try {
        prctl(PR_SET_NAME, "kiln-warden");
        const Pipe pipe(File(Process::channel_descriptor, "worker"));
        pipe.send(wire::message(confine(folder)));
        prctl(PR_SET_CHILD_SUBREAPER, 1);
        std::signal(SIGCHLD, SIG_IGN);
        while (std::optional<Pipe::Files> files = pipe.receive_files()) {
            if (fork() != 0) continue;
            keep(std::move(*files));
            _exit(0);
        }
        end_descendants();
    } catch (const std::exception& exception) {
        std::fputs(exception.what(), stderr);
    }
    _exit(0);
}

}  // namespace kiln::worker
