// What is at each path for a tool before it changes anything, and the record of what it looked at.
// One serves all of a host's actions, and keeps the answers that cannot change within a build.
// Paths are absolute, and have no link before their last part.
#pragma once

#include "vfs/file_source.hpp"
#include "vfs/sandbox/fixtures.hpp"

#include <optional>
#include <set>
#include <unordered_map>
#include <unordered_set>

namespace kiln::vfs {

struct FolderEntry {
    std::string name;
    wire::EntryType type = wire::EntryType::file;
    std::string target;  // Of a link

    bool operator==(const FolderEntry&) const = default;
};

// The name of a path within the project.
std::optional<std::string_view> name_at(std::string_view path);

// Its calls throw an Interruption if the action cannot go on.
class ToolView {
public:
    explicit ToolView(FileSource& source) : source_(source) {}

    // The job must last until the next.
    void begin(const wire::JobT& job, std::vector<wire::AnswerT> known);

    // The answer lasts as long as the action.
    wire::AnswerT& look(const std::string& path);
    // Whether the action has reason to know, without asking, that this folder of the project exists.
    bool implies_folder(std::string_view path) const { return folders_.contains(path); }
    // Sorted.
    std::vector<FolderEntry> list(const std::string& folder);
    // Gives a file's answer its path.
    void fetch(wire::AnswerT& file);
    // The tool tried to open this, which may be because the loader's cache did or did not name it.
    void note_opened(std::string_view path);

    const std::vector<wire::QueryT>& accesses() const { return accesses_; }
    const std::set<std::string>& warnings() const { return warnings_; }

private:
    struct Entry {
        wire::AnswerT answer;
        std::uint64_t used_in = 0;
    };

    wire::AnswerT& answer(wire::QueryKind kind, std::string_view name);
    void record(wire::QueryKind kind, std::string_view name);
    void imply_folders_above(std::string_view name);
    Fixtures& fixtures();

    FileSource& source_;
    std::optional<Fixtures> fixtures_[2];
    std::unordered_map<std::string, Entry> lasting_;
    std::size_t lasting_limit_ = 0;
    std::uint32_t revision_ = 0;
    wire::AnswerT nothing_;
    wire::AnswerT folder_;

    const wire::JobT* job_ = nullptr;
    std::uint64_t action_ = 0;
    std::unordered_map<std::string, Entry> current_;
    std::set<std::string_view> given_;  // The job's own dependencies, which need no record
    std::set<std::string, std::less<>> folders_;
    std::unordered_set<std::string> libraries_;
    bool has_read_library_cache_ = false;
    std::vector<wire::QueryT> accesses_;
    std::set<std::string> warnings_;
};

}  // namespace kiln::vfs
