// What tools may see of this machine outside the project. Paths are absolute, as tools give them.
#pragma once

#include "common/stamp.hpp"
#include "coordinator/project/project.hpp"

namespace kiln::project {

class SystemTree {
public:
    struct Entry {
        wire::EntryType type = wire::EntryType::none;
        std::string target;  // Of a link
        FileStatus status;
        // Changes with the entry, but not with what is in a folder.
        Stamp stamp = Stamp{1};
    };
    struct Listing {
        std::vector<std::string> entries;  // By name, and written as in an Answer
        Stamp stamp = Stamp::untrusted;
    };

    // `hidden` are the real paths of the project and of what Kiln writes.
    SystemTree(const Project& project, std::vector<std::string> hidden);

    // The project's tool roots, and every other way that links spell them.
    const std::vector<std::string>& roots() const { return roots_; }
    std::string on_disk(std::string_view path) const;

    // The caller has found the parent to be a folder.
    Entry examine(std::string_view path) const;
    // The caller has found this to be a folder.
    Listing list(std::string_view folder) const;
    Stamp listing_stamp(std::string_view folder) const;

private:
    bool is_in_sysroot(std::string_view path) const;

    std::string sysroot_;
    std::vector<std::string> roots_;
    std::vector<std::string> hidden_;
};

// Where the loader's cache, given as its bytes, says that a library is. Nothing if it has an unknown format.
std::optional<std::vector<std::string>> find_in_library_cache(std::string_view cache,
                                                              std::string_view library);

}  // namespace kiln::project
