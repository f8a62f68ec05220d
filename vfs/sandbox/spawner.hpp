// A small process that is confined and filtered once, and then starts one tool after another.
#pragma once

#include "common/pipe.hpp"
#include "vfs/sandbox/filter.hpp"

namespace kiln::vfs {

// The machine forbids ptrace.
class Unwatchable : public Error {
public:
    using Error::Error;
};

struct Confinement {
    const Filter* filter = nullptr;
    std::string root;               // Empty without namespaces
    const File* network = nullptr;  // Null for the machine's
    std::string hidden_prefix;      // Without namespaces: what the kernel's paths have before the tool's
    std::string working_folder;
    int console = -1;  // Takes the output of tools that are not interactive
};

class Spawner {
public:
    // The new process is traced by this thread, which must also reap it.
    explicit Spawner(const Confinement& confinement) : Spawner(confinement, Pipe::make_ends()) {}

    int id() const { return id_; }
    void start(wire::ToolT tool) const { pipe_.send(wire::message(std::move(tool))); }
    // A spawner that cannot start a tool ends. After that, this says why.
    std::string problem() const;

private:
    Spawner(const Confinement& confinement, std::pair<File, File> ends);

    Pipe pipe_;
    int id_ = 0;
};

}  // namespace kiln::vfs
