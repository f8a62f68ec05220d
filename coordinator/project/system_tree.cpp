#include "coordinator/project/system_tree.hpp"

#include "common/file.hpp"
#include "common/name.hpp"
#include "vfs/tool_paths.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

namespace kiln::project {
namespace {

namespace fs = std::filesystem;
using vfs::Reach;
using wire::EntryType;

// The path with its first link replaced, if it has one.
std::optional<std::string> through_first_link(const std::string& path) {
    for (std::size_t end = 0; end < path.size();) {
        end = std::min(path.find('/', end + 1), path.size());
        const std::string start = path.substr(0, end);
        if (const std::optional<std::string> target = read_link(start)) {
            std::string result =
                (fs::path(vfs::parent_of(start)) / (*target + path.substr(end))).lexically_normal();
            if (result.ends_with('/')) result.pop_back();
            return result;
        }
    }
    return std::nullopt;
}

}  // namespace

SystemTree::SystemTree(const Project& project, std::vector<std::string> hidden)
    : sysroot_(project.sysroot), hidden_(std::move(hidden)) {
    constexpr int max_links = 40;
    for (const std::string& root : project.tool_roots) {
        std::optional<std::string> spelling = root;
        for (int links = 0; spelling && !spelling->empty() && links < max_links; ++links)
            spelling = through_first_link(roots_.emplace_back(*spelling));
    }
}

std::string SystemTree::on_disk(std::string_view path) const {
    return (is_in_sysroot(path) ? sysroot_ : "") + std::string(path);
}

SystemTree::Entry SystemTree::examine(std::string_view path) const {
    const Reach reach = vfs::reach_of(path, roots_);
    const std::string real = on_disk(path);
    const auto hides = [&](const std::string& folder) { return is_within(real, folder); };
    struct stat raw{};
    if (reach == Reach::none || (!is_in_sysroot(path) && std::ranges::any_of(hidden_, hides))) return {};
    // A sysroot need not have the folders above a tool root, nor let others into its own top.
    const auto leads_to = [&](const std::string& root) { return is_within(root, path); };
    const bool exists = lstat(real.c_str(), &raw) == 0;
    if (path == "/" || (!exists && is_in_sysroot(path) && std::ranges::any_of(roots_, leads_to)))
        return {.type = EntryType::folder, .status = {.type = FileStatus::Type::folder}, .stamp = Stamp{2}};
    if (!exists) return {};

    Entry entry{.status = FileStatus::from(raw)};
    const bool is_folder = S_ISDIR(raw.st_mode);
    if (S_ISLNK(raw.st_mode)) {
        entry.type = EntryType::link;
        entry.target = read_link(real).value_or(".");
    } else if (is_folder || (S_ISREG(raw.st_mode) && reach != Reach::on_the_way)) {
        const bool is_open = reach == Reach::system_folder
                                 ? (raw.st_mode & (is_folder ? S_IXOTH : S_IROTH)) != 0
                                 : access(real.c_str(), is_folder ? X_OK : R_OK) == 0;
        entry.type = !is_open ? EntryType::unreadable : is_folder ? EntryType::folder : EntryType::file;
    }
    entry.stamp = is_folder ? Stamp{2 + static_cast<unsigned>(entry.type)} : entry.status.settled_stamp();
    return entry;
}

SystemTree::Listing SystemTree::list(std::string_view folder) const {
    Listing listing{.stamp = listing_stamp(folder)};
    std::set<std::string> leaves;
    const std::string prefix = folder == "/" ? "/" : std::string(folder) + '/';
    for (const std::string& root : roots_) {
        if (root.starts_with(prefix))
            leaves.insert(root.substr(prefix.size(), root.find('/', prefix.size()) - prefix.size()));
    }
    const Reach reach = vfs::reach_of(folder, roots_);
    struct stat raw{};
    if (folder == "/" || reach == Reach::tool_root ||
        (reach == Reach::system_folder && stat(on_disk(folder).c_str(), &raw) == 0 &&
         (raw.st_mode & S_IROTH) != 0)) {
        std::error_code unreadable;
        for (const fs::path& path : fs::directory_iterator(on_disk(folder), unreadable))
            leaves.insert(path.filename());
    }
    for (const std::string& leaf : leaves) {
        const Entry entry = examine(prefix + leaf);
        const bool is_plain = entry.type != EntryType::link && entry.status.type != FileStatus::Type::folder;
        if (entry.type != EntryType::none)
            listing.entries.push_back(is_plain ? leaf : leaf + '/' + entry.target);
    }
    return listing;
}

Stamp SystemTree::listing_stamp(std::string_view folder) const {
    const auto stamp_of = [](const std::string& path) {
        const std::optional<FileStatus> status = status_of(path.c_str());
        return status ? status->settled_stamp() : Stamp{1};
    };
    const Stamp own = stamp_of(on_disk(folder));
    // The way to a tool root comes from this machine.
    return is_in_sysroot(folder) ? combine(own, stamp_of(std::string(folder))) : own;
}

bool SystemTree::is_in_sysroot(std::string_view path) const {
    return !sysroot_.empty() && (path == "/" || vfs::reach_of(path, roots_) == Reach::system_folder);
}

// The format is glibc's, from version 2.32 on: a header, then entries whose second and third words are the
// offsets of a name and of its path.
std::optional<std::vector<std::string>> find_in_library_cache(std::string_view cache,
                                                              std::string_view library) {
    constexpr std::string_view magic = "glibc-ld.so.cache1.1";
    constexpr std::size_t header_size = 48;
    constexpr std::size_t entry_size = 24;
    if (!cache.starts_with(magic) || cache.size() < header_size) return std::nullopt;
    const std::size_t count = load<std::uint32_t>(cache.data() + magic.size());
    if (count > (cache.size() - header_size) / entry_size) return std::nullopt;
    const auto text_at = [&](const char* offset) {
        const std::string_view rest =
            cache.substr(std::min<std::size_t>(load<std::uint32_t>(offset), cache.size()));
        return rest.substr(0, rest.find('\0'));
    };
    std::vector<std::string> paths;
    for (std::size_t i = 0; i < count; ++i) {
        const char* entry = cache.data() + header_size + i * entry_size;
        if (text_at(entry + 4) == library) paths.emplace_back(text_at(entry + 8));
    }
    return paths;
}

}  // namespace kiln::project
