// The project's sources on disk: what is part of the project, and where links may lead.
#pragma once

#include "common/file.hpp"
#include "coordinator/project/folder.hpp"
#include "coordinator/project/glob.hpp"
#include "coordinator/project/project.hpp"

namespace kiln::project {

// True for what is never a name: Kiln's default folders, .git, desktop litter, and all below them.
bool is_reserved(std::string_view name);

class SourceTree {
public:
    struct Listing {
        std::string folder;  // For Folder's constructor
        Stamp stamp;         // Untrusted if there are links: they can change without their folder
        bool has_links = false;
    };

    // `own_folders` are the real paths that Kiln writes to.
    SourceTree(const Project& project, const std::vector<std::string>& own_folders);

    std::string path_of(std::string_view name) const;
    // The name must end in NUL.
    std::optional<FileStatus> status(std::string_view name) const;

    // Whether it is left out of its folder's listing, whatever it is.
    bool is_excluded(std::string_view name) const;

    // The caller has seen the folder in its parent's listing. Throws an Error if it cannot be read.
    Listing list(std::string_view folder, const Folder& earlier = {}) const;
    // Why the link with this name is refused, or nothing if it is not.
    std::optional<std::string> link_problem(std::string_view name) const;

    // Sorted. Reads the disk each time, so it is for what must be known before the graph is.
    std::vector<std::string> files_matching(const Glob& glob) const;

private:
    bool is_excluded_folder(std::string_view name) const;
    std::optional<EntryKind> kind_of_link(const std::string& name, const Folder& earlier) const;

    std::string root_;
    File root_folder_;
    std::vector<std::string> source_roots_;
    std::vector<std::string> own_folders_;
    std::vector<Glob> ignored_;
    std::vector<Glob> ignored_folders_;
};

}  // namespace kiln::project
