// One action's files: the view, with what the tool has changed on top.
//
// Before a call can change a path, the path is given to the tool. From then on the disk is the truth for it
// and all below it, so no call's result need ever be watched.
#pragma once

#include "vfs/sandbox/root.hpp"

namespace kiln::vfs {

// Where a path leads.
struct Place {
    std::string path;  // Absolute, with no link before its last part
    int error = 0;     // As errno, if the way there is blocked
    wire::EntryType type = wire::EntryType::none;
    // What the view has there. Null if the disk is the truth: the path is the tool's, or in /proc.
    wire::AnswerT* entry = nullptr;
    // Whether the machine's own files lead the same way. Matters only without namespaces.
    bool is_native = true;
};

// Of a place with an entry that is not a device. The disk would give away its file system and its history.
struct stat made_up_status(const Place& place);

struct Walk {
    int process = 0;  // Whose /proc/self
    bool follows_link = true;
    // A project file there is about to be replaced, so what it is does not matter.
    bool replaces = false;
};

class Overlay {
public:
    Overlay(ToolView& view, Root& root, bool has_namespaces)
        : view_(view), root_(root), has_namespaces_(has_namespaces) {}

    // `start` is the place of a folder, for a relative path.
    Place resolve(std::string_view start, std::string_view path, const Walk& walk);
    // The tool's path for one that the kernel gives this process in /proc. Nothing if it has none.
    std::optional<std::string> from_kernel(std::string_view path) const;
    // The path by which the kernel finds the place from this process.
    std::string for_kernel(const Place& place) const;
    // Whether the tool uses the machine's own file there.
    bool is_native(const Place& place) const;

    // These make a place ready for a call, and return an errno if the call is to fail.
    int show(const Place& place);
    int open(const Place& place);
    int give(const Place& place);
    // The same, for a call that leaves nothing of the old file, or that makes a new one.
    int give_empty(const Place& place);

    // Sorted.
    std::vector<FolderEntry> list(const Place& folder);

    // The paths that the tool has left other than it found them.
    std::vector<std::string> changes() const;
    // Removes all that is the tool's.
    void clear();
    // Last. Throws an Interruption if a file that the tool got no copy of changed meanwhile.
    void check_shared_files();

private:
    bool is_given(std::string_view path) const;
    void examine(Place& place, bool is_own);
    std::optional<std::string> follow(Place& link, int process) const;
    int prepare_parent(const Place& place);
    void note_given(const Place& place);

    ToolView& view_;
    Root& root_;
    bool has_namespaces_;
    std::map<std::string, bool, std::less<>> given_;      // With whether anything was there
    std::map<const wire::AnswerT*, Stamp> native_files_;  // As they were when first opened
};

}  // namespace kiln::vfs
