#include "vfs/sandbox/listings.hpp"

#include <dirent.h>

#include <algorithm>

namespace kiln::vfs {
namespace {

char code_of(wire::EntryType type) {
    switch (type) {
        case wire::EntryType::file: return DT_REG;
        case wire::EntryType::folder: return DT_DIR;
        case wire::EntryType::link: return DT_LNK;
        default: return DT_UNKNOWN;
    }
}

}  // namespace

std::uint64_t Listings::start(const std::string& folder, std::vector<FolderEntry> entries) {
    entries.insert(entries.begin(), {{".", wire::EntryType::folder}, {"..", wire::EntryType::folder}});
    entries.emplace_back();
    std::uint64_t& latest = latest_[folder];
    const std::span<const FolderEntry> kept = std::span(entries_).subspan(latest);
    if (!std::ranges::equal(kept.first(std::min(kept.size(), entries.size())), entries)) {
        latest = entries_.size();
        std::ranges::move(entries, std::back_inserter(entries_));
    }
    return latest;
}

std::optional<std::string> Listings::read(std::uint64_t& position, std::size_t capacity,
                                          Format format) const {
    constexpr std::size_t header_size = 18;
    std::string bytes;
    for (; position < entries_.size() && !entries_[position].name.empty(); ++position) {
        const FolderEntry& entry = entries_[position];
        const std::size_t end = bytes.size() + padded_to_word(header_size + entry.name.size() + 2);
        if (end > capacity) return bytes.empty() ? std::nullopt : std::optional(bytes);
        const auto size = static_cast<std::uint16_t>(end - bytes.size());
        // Made-up inode numbers, so that sorting by them keeps the order.
        bytes.append(bytes_of(position)).append(bytes_of(position + 1)).append(bytes_of(size));
        if (format == Format::wide) bytes += code_of(entry.type);
        bytes.append(entry.name).resize(end);
        if (format == Format::old) bytes.back() = code_of(entry.type);
    }
    return bytes;
}

}  // namespace kiln::vfs
