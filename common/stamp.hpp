// Stamps: a summary of a file's size, times and inode that saves rehashing it.
// Content decides; a stamp is only ever compared for equality, and only once it can be trusted.
#pragma once

#include "common/digest.hpp"

#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <string>

namespace kiln {

// `untrusted` equals no file's stamp.
enum class Stamp : std::uint64_t { untrusted = 0 };

// Untrusted if either is.
Stamp combine(Stamp first, Stamp second);

struct FileStatus {
    enum class Type { file, folder, other };

    Type type = Type::other;
    bool executable = false;
    std::uint64_t size = 0;
    std::int64_t modified_ns = 0;
    std::int64_t changed_ns = 0;
    Stamp stamp = Stamp::untrusted;
    // Leaves out the change time, which a new link moves. Only for files that move_and_stamp has placed.
    Stamp blob_stamp = Stamp::untrusted;

    static FileStatus from(const struct stat& raw);

    bool has(Stamp either) const { return either == stamp || either == blob_stamp; }

    // The stamp, unless the file changed so lately that another write could get the same times.
    // Ask before reading the file.
    Stamp settled_stamp() const;
};

// Follows links. A relative path starts at the folder descriptor, or else at the working folder.
std::optional<FileStatus> status_of(const char* path, std::optional<int> folder = std::nullopt);

// What makes two files the same to an action.
struct Content {
    Digest digest;
    std::uint64_t size = 0;
    bool executable = false;

    bool operator==(const Content&) const = default;
};

struct HashedFile {
    Content content;
    Stamp stamp = Stamp::untrusted;
};

HashedFile hash_file(const std::string& path);
// Whether the file is as it was. An edit that has been undone counts as a change, if the stamp can tell.
bool still_has(const std::string& path, Stamp stamp, const Digest& digest);

// Moves a file that we wrote to its final place, and returns a stamp that can be trusted at once:
// the modification time is set back a tick, so any later write must change it.
// Returns nothing, with errno set, if the move fails.
std::optional<Stamp> move_and_stamp(const std::string& from, const std::string& to);

}  // namespace kiln
