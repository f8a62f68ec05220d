#include "common/process.hpp"

#include "common/environment.hpp"
#include "common/error.hpp"
#include "common/text.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <thread>

namespace kiln {

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
    std::vector<char*> pointers;
    pointers.reserve(strings.size() + 1);
    for (const std::string& string : strings) pointers.push_back(const_cast<char*>(string.c_str()));
    pointers.push_back(nullptr);
    return pointers;
}

std::optional<std::string> describe_ending(int status) {
    if (WIFSIGNALED(status)) {
        const char* description = sigdescr_np(WTERMSIG(status));
        return fmt::format("was ended by signal {} ({})", WTERMSIG(status),
                           description ? description : "unknown");
    }
    if (WEXITSTATUS(status) != 0) return fmt::format("exited with status {}", WEXITSTATUS(status));
    return std::nullopt;
}

Process::Process(const Command& command, const File& console, const File* channel) {
    const std::vector<char*> arguments = pointers_to(command.arguments);
    const std::vector<char*> environment =
        command.environment ? pointers_to(*command.environment) : std::vector<char*>();

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    const std::array streams =
        command.streams.value_or(std::array{-1, console.descriptor(), console.descriptor()});
    for (int stream = STDIN_FILENO; const int source : streams) {
        if (source >= 0) posix_spawn_file_actions_adddup2(&files, source, stream);
        ++stream;
    }
    if (channel != nullptr)
        posix_spawn_file_actions_adddup2(&files, channel->descriptor(), channel_descriptor);
    if (!command.streams) posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&files, channel_descriptor + 1);

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t no_signals;
    sigemptyset(&no_signals);
    posix_spawnattr_setsigmask(&attributes, &no_signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);

    // A program that was just written is "busy" while another thread's child, between its fork and
    // its exec, still holds a copy of the descriptor that wrote it.
    int error = ETXTBSY;
    for (int attempt = 0; error == ETXTBSY && attempt < 1000; ++attempt) {
        if (attempt > 0) std::this_thread::sleep_for(std::chrono::milliseconds(2));
        error = posix_spawn(&id_, arguments[0], &files, &attributes, arguments.data(),
                            command.environment ? environment.data() : user_environment());
    }
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    if (error != 0) throw_system_error(command.arguments[0], "run", error);
}

Process::~Process() {
    if (id_ == 0) return;
    kill(-id_, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(id_, nullptr, 0));
}

int Process::wait() {
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(id_, &status, 0));
    id_ = 0;
    return status;
}

int shell_status(int status) {
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

std::string program_folder() {
    return std::filesystem::read_symlink("/proc/self/exe").parent_path();
}

void raise_descriptor_limit() {
    rlimit limit{};
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

int run_program(const char* name, const std::function<int()>& body) noexcept {
    // A closed pipe or a file size limit is then an error with a message, not a sudden death.
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    try {
        return body();
    } catch (const std::exception& exception) {
        std::fprintf(stderr, "%s: %s\n", name, printable(exception.what()).c_str());
        return dynamic_cast<const UsageError*>(&exception) != nullptr ? 2 : 1;
    }
}

void on_stop_signal(std::function<void(int)> handler, std::optional<int> other) {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int signal : {SIGINT, SIGTERM, other.value_or(SIGINT)}) sigaddset(&signals, signal);
    // A blocked signal is delivered even if it is ignored, which would defeat nohup.
    struct sigaction hangup{};
    if (sigaction(SIGHUP, nullptr, &hangup) == 0 && hangup.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    std::thread([signals, handler = std::move(handler)] {
        for (int signal = 0; sigwait(&signals, &signal) == 0;) handler(signal);
    }).detach();
}

}  // namespace kiln
