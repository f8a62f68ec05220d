// A folder of outputs (out/, or the state's intermediates): publishes, checks and removes them.
// Paths here are "platform/name".
#pragma once

#include "common/wire.hpp"
#include "coordinator/build/ledger.hpp"

#include <atomic>

namespace kiln::build {

// Something else is where an output, or a folder above it, must go.
class Blocked : public Error {
public:
    Blocked(const std::string& full_path, std::string path)
        : Error(
              "{}: cannot be written: a file is in the place of a folder, or a folder in the place of a file",
              full_path),
          path_(std::move(path)) {}
    const std::string& path() const { return path_; }

private:
    std::string path_;
};

// One action's outputs.
struct OutputSet {
    std::string_view platform;
    std::vector<std::string> declared;
    std::vector<wire::OutputT> files;  // Sorted

    bool is_single_file() const { return declared.size() == 1 && !declared.front().ends_with('/'); }
    // Its files and declared folders, sorted.
    std::vector<std::string> paths() const;
};

class OutputTree {
public:
    OutputTree(std::string root, std::string ledger_path);

    std::string path_of(std::string_view path) const;
    Ledger& ledger() { return ledger_; }

    // Creates the root, so that stamps can be taken in it.
    void create();
    // From any thread: a path prefix for one action's unfinished files.
    std::string new_staging();
    void remove_staging();

    // The stamp of a single file, whose path ends in NUL; and of several outputs, without their files.
    Stamp stamp_of(std::string_view path) const;
    Stamp stamp_of(const OutputSet& outputs) const;

    struct Check {
        std::string damage;  // Empty if there is none
        Stamp stamp = Stamp::untrusted;
    };
    // Compares contents.
    Check check(const OutputSet& outputs) const;

    // Moves the staged files into place. `listed` are paths that the ledger is known to have.
    Stamp publish(const OutputSet& outputs, const std::vector<std::string>& listed);
    // Removes these files, and the folders that this leaves empty, unless they are outputs to be kept.
    void remove(const Ledger::Paths& paths, const Ledger::Paths& kept = {}) const;

private:
    void check_ways(const OutputSet& outputs) const;
    bool passes_link(std::string_view path) const;
    std::vector<std::string> files_on_disk(const OutputSet& outputs) const;
    Stamp move_file(const std::string& from, const std::string& path) const;
    void move_folder(const std::string& from, const std::string& path) const;

    std::string root_;
    File root_folder_;
    std::string staging_;
    std::atomic<bool> has_staging_ = false;
    std::atomic<std::uint64_t> staging_count_ = 0;
    Ledger ledger_;
};

}  // namespace kiln::build
