// Where a project's outputs and state go, and the lock that lets one command at a time use them.
#pragma once

#include "common/file.hpp"
#include "coordinator/build/observer.hpp"
#include "coordinator/project/preferences.hpp"

#include <optional>

namespace kiln::build {

// As given on the command line.
struct Locations {
    std::optional<std::string> project;
    std::optional<std::string> out;
    std::optional<std::string> state;
    project::Preferences preferences;
};

// Absolute, and free of links as far as it exists. Throws a UsageError.
std::string real_path(const std::string& path);

// Paths are absolute and free of links.
class Layout {
public:
    enum class Use { read, write };

    struct Folders {
        std::string root, out, state_root;
    };

    // Touches nothing. Throws a UsageError.
    static Folders resolve(const Locations& locations);

    // Waits, and says so, if another command is using the project or the state.
    Layout(const Locations& locations, Use use, Observer& observer);

    // For a process that stays, between its builds.
    void unlock() const;
    void lock(Observer& observer) const;

    const std::string& root() const { return folders_.root; }
    const std::string& out() const { return folders_.out; }
    const std::string& state_root() const { return folders_.state_root; }
    // Each output folder has a state of its own, below state_root, since what Kiln wrote in one says
    // nothing about another.
    const std::string& state() const { return state_; }

    // All that Kiln writes to with this state folder, for whatever --out.
    std::vector<std::string> own_folders() const;

    // Removes the outputs that Kiln wrote in the project or in the chosen output folder, and their state.
    void clean(Observer& observer) const;

    static std::string out_ledger_in(const std::string& state) { return state + "/outputs"; }

private:
    // Each state's folder, with its output folder.
    std::vector<std::pair<std::string, std::string>> states() const;

    Folders folders_;
    std::string state_;
    File project_lock_;
    File state_lock_;
};

}  // namespace kiln::build
