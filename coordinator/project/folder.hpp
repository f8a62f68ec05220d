// A source folder's entries, searched in place.
#pragma once

#include "common/digest.hpp"
#include "coordinator/project/folder_generated.h"

#include <optional>
#include <string>
#include <vector>

namespace kiln::project {

using stored::EntryKind;

struct FolderEntry {
    std::string_view name;
    EntryKind kind = EntryKind::file;

    bool is_file() const { return kind == EntryKind::file || kind == EntryKind::refused_file; }
};

class Folder {
public:
    // The entries' order does not matter.
    static std::string encode(std::vector<FolderEntry> entries);

    // An empty one.
    Folder();
    // The bytes, from `encode`, must be 8-aligned and outlive this.
    explicit Folder(std::string_view bytes) : stored_(stored::GetFolder(bytes.data())) {}

    std::size_t size() const { return stored_->entries()->size(); }
    // In no useful order.
    FolderEntry operator[](std::size_t position) const;
    Digest digest() const;

    std::optional<FolderEntry> find(std::string_view name) const;
    // All that equal the name but for case, the name itself included, sorted.
    std::vector<FolderEntry> spellings_of(std::string_view name) const;

private:
    const stored::Folder* stored_;
};

}  // namespace kiln::project
