// A running kiln-host: a plugin, or the watcher of tools, in a process where a crash costs one action.
#pragma once

#include "common/pipe.hpp"
#include "common/process.hpp"
#include "vfs/file_source.hpp"
#include "worker/run_action.hpp"

#include <atomic>
#include <optional>

namespace kiln::worker {

// Starts a command as Process does, here or somewhere more confined.
using Launch =
    std::function<std::unique_ptr<Child>(const Command&, const File& console, const File& channel)>;
std::unique_ptr<Child> launch_here(const Command& command, const File& console, const File& channel);

class HostProcess {
public:
    // Waits until the plugin has loaded. Throws an Error with the reason if it does not.
    explicit HostProcess(const Command& command, const Launch& launch = launch_here)
        : HostProcess(command, launch, Pipe::make_ends()) {}

    const wire::PluginT& description() const { return description_; }

    bool has_died() const { return pipe_.has_hung_up(); }

    // If the result tells of a death, this object is spent. Exceptions from `files` pass through.
    wire::FinishedT run(wire::RunT request, vfs::FileSource& files, SlotLender& lender);
    // From any thread: ends the process, and with it `run`.
    void abort();

private:
    HostProcess(const Command& command, const Launch& launch, std::pair<File, File> ends);
    std::optional<wire::Message> receive(wire::FinishedT& death);
    std::string take_console();

    File console_ = File::in_memory("host console");
    Pipe pipe_;
    std::unique_ptr<Child> process_;
    std::atomic<bool> is_aborted_ = false;
    wire::PluginT description_;
};

// Takes what is in a host's reply, with its console text and any death in the log.
// Throws an Error if the report is malformed.
ActionResult unpack_result(wire::FinishedT& finished, const wire::JobT& job);

}  // namespace kiln::worker
