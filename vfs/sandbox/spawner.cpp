#include "vfs/sandbox/spawner.hpp"

#include "common/process.hpp"
#include "vfs/sandbox/namespaces.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace kiln::vfs {
namespace {

void set_soft_limit(decltype(RLIMIT_STACK) resource, rlim_t wanted) {
    rlimit limit{};
    getrlimit(resource, &limit);
    limit.rlim_cur = std::min(wanted, limit.rlim_max);
    setrlimit(resource, &limit);
}

// Returns an errno.
int spawn(const wire::ToolT& tool, const Confinement& confinement, int nothing) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    if (!tool.interactive) {
        posix_spawn_file_actions_adddup2(&files, nothing, STDIN_FILENO);
        posix_spawn_file_actions_adddup2(&files, confinement.console, STDOUT_FILENO);
        posix_spawn_file_actions_adddup2(&files, confinement.console, STDERR_FILENO);
    } else if (isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0) {
        // The first terminal that a session's leader opens becomes its own.
        posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/proc/self/fd/1", O_RDWR, 0);
    }
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSID);

    std::vector<std::string> variables = tool.environment;
    for (const std::string& secret : tool.secrets) {
        const std::string start = secret.substr(0, secret.find('=') + 1);
        std::erase_if(variables, [&](const std::string& variable) { return variable.starts_with(start); });
        variables.push_back(secret);
    }
    std::vector<char*> environment = pointers_to(variables);
    // The search goes by this process's PATH.
    char** const own = std::exchange(environ, environment.data());
    const int error = posix_spawnp(nullptr, tool.arguments.at(0).c_str(), &files, &attributes,
                                   pointers_to(tool.arguments).data(), environ);
    environ = own;
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

[[noreturn]] void serve(const Confinement& confinement, const Pipe& pipe) {
    try {
        const File nothing(open("/dev/null", O_RDWR | O_CLOEXEC), "/dev/null");
        close(Process::channel_descriptor);
        if (!confinement.root.empty()) confine_to(confinement.root, confinement.network);
        if (chdir(confinement.working_folder.c_str()) != 0)
            throw_system_error(confinement.working_folder, "enter");
        std::signal(SIGCHLD, SIG_IGN);
        set_soft_limit(RLIMIT_STACK, 8 << 20);
        set_soft_limit(RLIMIT_NOFILE, 4096);
        // Some tools order their output by address.
        personality(ADDR_NO_RANDOMIZE);
        confinement.filter->install();
        while (std::optional<wire::Message> request = pipe.receive()) {
            if (const int error =
                    spawn(wire::expect<wire::ToolT>(std::move(*request)), confinement, nothing.descriptor()))
                throw Error("{}", std::generic_category().message(error));
        }
    } catch (const std::exception& exception) {
        pipe.send(wire::refusal(exception.what()));
    }
    _exit(0);
}

}  // namespace

Spawner::Spawner(const Confinement& confinement, std::pair<File, File> ends)
    : pipe_(std::move(ends.first)), id_(fork()) {
    if (id_ < 0) throw_system_error("a process", "start");
    if (id_ == 0) {
        close(pipe_.descriptor());
        serve(confinement, Pipe(std::move(ends.second)));
    }
    constexpr long options = PTRACE_O_TRACESECCOMP | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                             PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD |
                             PTRACE_O_EXITKILL;
    if (ptrace(PTRACE_SEIZE, id_, nullptr, options) == 0) return;
    const int cause = errno;
    kill(id_, SIGKILL);
    waitpid(id_, nullptr, 0);
    throw Unwatchable("tools cannot be watched here, so none is run: ptrace: {}",
                      std::generic_category().message(cause));
}

std::string Spawner::problem() const {
    const std::optional<wire::Message> reply = pipe_.receive();
    return reply && reply->AsRefusal() != nullptr ? reply->AsRefusal()->reason
                                                  : "it was killed as it started";
}

}  // namespace kiln::vfs
