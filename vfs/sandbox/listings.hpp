// Folder listings as getdents gives them. Each is kept as it was when the tool began to read it, so that
// removing entries meanwhile skips none. The descriptor's offset is a position among all those kept.
#pragma once

#include "vfs/sandbox/tool_view.hpp"

#include <map>

namespace kiln::vfs {

class Listings {
public:
    enum class Format { old, wide };  // Of getdents and getdents64

    // Returns the position of the first entry, which is never 0.
    std::uint64_t start(const std::string& folder, std::vector<FolderEntry> entries);

    // As many whole entries as fit; nothing if not even one does. Moves the position past them.
    std::optional<std::string> read(std::uint64_t& position, std::size_t capacity, Format format) const;

private:
    std::vector<FolderEntry> entries_{1};  // One without a name ends a listing
    std::map<std::string, std::uint64_t> latest_;
};

}  // namespace kiln::vfs
