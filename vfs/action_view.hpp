// An action's view of the project, and the record of what it looked at.
#pragma once

#include "vfs/file_source.hpp"
#include "vfs/interruption.hpp"
#include "vfs/verified_reader.hpp"

#include <array>
#include <list>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>

namespace kiln::vfs {

// If the name lies below the folder, adds the entry that leads to it.
void add_to_listing(std::vector<std::string>& leaves, std::string_view folder, std::string_view name);

// Takes paths as an action gives them, and throws an Error for one that cannot be a name.
class ActionView {
public:
    ActionView(const wire::JobT& job, FileSource& source, std::vector<wire::AnswerT> known);

    // Looks up all the names as one round, so that those not built yet are built in parallel.
    void depend(const std::vector<std::string>& paths);
    // As depend, but the names also show in listings.
    void depend_statically(const std::vector<std::string>& paths);

    // Null if absent.
    const wire::AnswerT* find(std::string_view path);
    void read(std::string_view path, std::uint64_t offset, std::span<char> buffer);
    std::vector<std::string> list(std::string_view folder);
    const std::vector<std::string>& glob(std::string_view pattern);

    // Throws an Interruption if a file changed while it was being read.
    void close_files();
    std::vector<wire::QueryT> take_accesses() { return std::move(accesses_); }

private:
    struct Entry {
        wire::AnswerT answer;
        bool recorded = false;
    };

    std::unordered_map<std::string, Entry>& entries(wire::QueryKind kind);
    void observe(wire::QueryKind kind, std::span<const std::string> names);
    wire::AnswerT& answer(wire::QueryKind kind, const std::string& name);
    VerifiedReader& reader_for(wire::AnswerT& file);
    void close_oldest_file();

    FileSource& source_;
    std::unordered_set<std::string_view> given_;  // The job's own dependencies, which need no record
    std::set<std::string> declared_static_;
    std::array<std::unordered_map<std::string, Entry>, 3> entries_;
    std::vector<wire::QueryT> accesses_;
    std::list<VerifiedReader> open_files_;
};

}  // namespace kiln::vfs
