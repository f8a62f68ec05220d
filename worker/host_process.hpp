// A running kiln-host: a plugin, or the watcher of tools, in a process where a crash costs one action.
#pragma once

#include "common/pipe.hpp"
#include "common/process.hpp"
#include "vfs/file_source.hpp"
#include "worker/run_action.hpp"

#include <optional>

namespace kiln::worker {

class HostProcess {
public:
    // Waits until the plugin has loaded. Throws an Error with the reason if it does not.
    explicit HostProcess(const Command& command) : HostProcess(command, Pipe::make_ends()) {}

    const wire::PluginT& description() const { return description_; }

    // If the result tells of a death, this object is spent. Exceptions from `files` pass through.
    wire::FinishedT run(wire::RunT request, vfs::FileSource& files);
    // From any thread: ends the process, and with it `run`.
    void abort() const { pipe_.hang_up(); }

private:
    HostProcess(const Command& command, std::pair<File, File> ends);
    std::string take_console();

    File console_ = File::in_memory("host console");
    Pipe pipe_;
    Process process_;
    wire::PluginT description_;
};

// Opens a host's reply, with its console text and any death in the log.
// Throws an Error if the report is malformed.
ActionResult unpack_result(wire::FinishedT finished, const wire::JobT& job);

}  // namespace kiln::worker
