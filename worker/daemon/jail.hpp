// Where one build's actions run: they see its folder and nothing else, and have no privileges. The worker
// sets this up, since the programs that a build sends cannot be trusted to.
//
//   files/     Links to the blobs that the build has named. Read-only
//   programs/  Links to those, by the names that the dynamic loader looks for. Read-only
//   work/      Sandboxes and outputs
#pragma once

#include "common/pipe.hpp"
#include "common/process.hpp"

#include <memory>

namespace kiln::worker {

class Jail {
public:
    // Creates the folder. Throws an Error if nothing can confine processes here.
    explicit Jail(std::string folder);
    Jail(const Jail&) = delete;
    Jail& operator=(const Jail&) = delete;
    // Ends all that is in it, and removes the folder.
    ~Jail();

    // A path in the folder, as this process sees it and as those in the jail do.
    std::string outside(std::string_view path) const;
    std::string inside(std::string_view path) const;
    // Empty if they can.
    const std::string& why_tools_cannot_run() const { return confined_.no_tools; }

    std::unique_ptr<Child> launch(const Command& command, const File& console, const File& channel) const;
    // Opens and removes a file that a process left in work/. Nothing if the path is anything else.
    std::optional<File> take(std::string_view inside_path) const;
    void remove_work(std::string_view prefix) const;
    // Ends all that is in it, without waiting.
    void close() const { pipe_.hang_up(); }

private:
    Jail(std::string folder, std::pair<File, File> ends);
    void furnish() const;

    std::string folder_;
    Pipe pipe_;
    std::optional<Process> warden_;
    wire::ConfinedT confined_;
};

}  // namespace kiln::worker
