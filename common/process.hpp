// Child processes and the signals that stop this one.
#pragma once

#include "common/file.hpp"

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace kiln {

struct Command {
    std::vector<std::string> arguments;                   // The first is the program's path
    std::optional<std::vector<std::string>> environment;  // The user's if not given
    // Descriptors for its standard input, output and error, in place of nothing and the console.
    std::optional<std::array<int, 3>> streams;
};

// For a status from waitpid: how the process went wrong, or nothing if it exited with 0.
std::optional<std::string> describe_ending(int status);

// The same as one number, as a shell would give it.
int shell_status(int status);

// A null-terminated array, as exec wants it.
std::vector<char*> pointers_to(const std::vector<std::string>& strings);

// A process that is killed with this object.
class Child {
public:
    virtual ~Child() = default;

    // Waits for the end, and returns a status as waitpid does.
    virtual int wait() = 0;
};

// A child in a process group of its own.
class Process final : public Child {
public:
    static constexpr int channel_descriptor = 3;

    // The child reads nothing, writes its output and errors to `console`, and inherits `channel`
    // as channel_descriptor.
    Process(const Command& command, const File& console, const File* channel = nullptr);
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;
    ~Process() override;

    int wait() override;
    int id() const { return id_; }

private:
    int id_ = 0;
};

// The folder that holds the running program.
std::string program_folder();
// The usual soft limit, 1,024, is too few for the hosts and sockets of a large machine or farm.
void raise_descriptor_limit();

// Runs a program's body, and turns an exception into a message and an exit status.
int run_program(const char* name, const std::function<int()>& body) noexcept;

// Calls `handler` on a thread of its own at each SIGINT, SIGTERM, SIGHUP or `other` signal.
// Call before any other thread starts.
void on_stop_signal(std::function<void(int signal)> handler, std::optional<int> other = std::nullopt);

}  // namespace kiln
