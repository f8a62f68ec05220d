#include "vfs/sandbox/overlay.hpp"

#include "common/file.hpp"
#include "common/name.hpp"
#include "common/quick_hash.hpp"
#include "vfs/interruption.hpp"
#include "vfs/tool_paths.hpp"

#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <filesystem>

namespace kiln::vfs {
namespace {

namespace fs = std::filesystem;
using wire::EntryType;

constexpr int max_links = 40;

bool is_in_proc(std::string_view path) {
    return is_within(path, "/proc");
}

EntryType type_on_disk(const std::string& path) {
    struct stat raw{};
    if (lstat(path.c_str(), &raw) != 0) return EntryType::none;
    return S_ISREG(raw.st_mode)   ? EntryType::file
           : S_ISDIR(raw.st_mode) ? EntryType::folder
           : S_ISLNK(raw.st_mode) ? EntryType::link
                                  : EntryType::device;
}

int error_for(EntryType type) {
    return type == EntryType::none ? ENOENT : type == EntryType::unreadable ? EACCES : 0;
}

// Takes the next part off the path. Empty at the end.
std::string_view next_part(std::string_view& path) {
    path.remove_prefix(std::min(path.find_first_not_of('/'), path.size()));
    const std::string_view part = path.substr(0, path.find('/'));
    path.remove_prefix(part.size());
    return part;
}

}  // namespace

Place Overlay::resolve(std::string_view start, std::string_view path, const Walk& walk) {
    Place place{.path = std::string(path.starts_with('/') ? "/" : start)};
    std::string spliced;
    bool is_own = is_given(place.path);
    bool is_examined = false;
    for (int links = 0;;) {
        const std::string_view part = next_part(path);
        if (part.empty()) break;
        if (part == ".") continue;
        if (part == "..") {
            place.path.resize(parent_of(place.path).size());
            is_own = is_given(place.path);
            is_examined = false;
            continue;
        }
        if (part.size() > NAME_MAX) return {.error = ENAMETOOLONG};
        place.path.append(place.path == "/" ? "" : "/").append(part);
        is_own = is_own || given_.contains(place.path);
        std::string_view rest = path;
        const std::string_view following = next_part(rest);
        if (!is_own && name_at(place.path)) {
            place.is_native = false;
            // A name tells all about the folders above it, which may exist only through it.
            if (!following.empty() && following != "." && following != "..") continue;
            if (path.empty() && walk.replaces && !view_.implies_folder(place.path) &&
                place.path != project_path) {
                static wire::AnswerT unknown;
                return {.path = place.path, .entry = &unknown, .is_native = false};
            }
        }
        examine(place, is_own);
        is_examined = true;
        if (place.type == EntryType::link && (walk.follows_link || !path.empty())) {
            if (++links > max_links) return {.error = ELOOP};
            const std::optional<std::string> target = follow(place, walk.process);
            if (!target) return place;
            path = spliced = *target + std::string(path);
            place.path.resize(path.starts_with('/') ? 1 : parent_of(place.path).size());
            is_own = is_given(place.path);
            is_examined = false;
        } else if (place.type != EntryType::folder) {
            const int missing = error_for(place.type);
            if (!following.empty() || (missing == 0 && !path.empty()))
                place.error = missing != 0 ? missing : ENOTDIR;
            return place;
        } else if (!following.empty()) {
            show(place);
        }
    }
    if (!is_examined) examine(place, is_own);
    return place;
}

std::optional<std::string> Overlay::from_kernel(std::string_view path) const {
    if (!path.starts_with('/') || path.ends_with(" (deleted)")) return std::nullopt;
    if (!is_within(path, root_.mounted()))
        return has_namespaces_ ? std::nullopt : std::optional(std::string(path));
    path.remove_prefix(root_.mounted().size());
    return std::string(path.empty() ? "/" : path);
}

std::string Overlay::for_kernel(const Place& place) const {
    return is_native(place) ? place.path : root_.mounted() + place.path;
}

bool Overlay::is_native(const Place& place) const {
    if (has_namespaces_) return false;
    if (place.entry == nullptr) return is_in_proc(place.path);
    return place.entry->kind == wire::QueryKind::system || place.type == EntryType::device;
}

int Overlay::show(const Place& place) {
    if (place.error != 0 || place.entry == nullptr) return place.error;
    if (const int error = error_for(place.type); error != 0 || is_native(place)) return error;
    root_.add_stub(place.path, place.type, place.entry->target);
    return 0;
}

int Overlay::open(const Place& place) {
    if (place.error != 0 || place.entry == nullptr) return place.error;
    if (is_native(place)) {
        if (place.type == EntryType::file && !native_files_.contains(place.entry)) {
            const wire::AnswerT& file = *place.entry;
            native_files_[&file] = status_of(file.path.c_str()).value_or(FileStatus()).stamp;
            if (!still_has(file.path, Stamp{file.stamp}, file.digest)) throw changed(file);
        }
    } else if (place.type == EntryType::file) {
        root_.add_file(place.path, *place.entry, [&] { view_.fetch(*place.entry); });
        return 0;
    }
    return show(place);
}

int Overlay::give(const Place& place) {
    if (place.error != 0 || place.entry == nullptr) return place.error;
    if (const int error = error_for(place.type)) return error;
    const bool is_fixed_folder =
        place.type == EntryType::folder &&
        (place.entry->kind == wire::QueryKind::sandbox || parent_of(place.path) == "/");
    if (place.type == EntryType::device || is_fixed_folder) return EBUSY;
    if (place.type == EntryType::file) {
        root_.add_file(place.path, *place.entry, [&] { view_.fetch(*place.entry); });
    } else {
        root_.add_stub(place.path, place.type, place.entry->target);
    }
    if (place.type == EntryType::folder) {
        for (const FolderEntry& entry : view_.list(place.path))
            give(resolve(place.path, entry.name, {.follows_link = false}));
    }
    root_.hand_over(place.path, *place.entry);
    note_given(place);
    return 0;
}

int Overlay::give_empty(const Place& place) {
    if (place.error != 0 || place.entry == nullptr) return place.error;
    if (place.type == EntryType::folder || place.type == EntryType::device) return give(place);
    if (const int error = place.type == EntryType::unreadable ? EACCES : prepare_parent(place)) return error;
    root_.remove(place.path);
    note_given(place);
    if (place.type == EntryType::none) return 0;
    File::create(root_.on_disk(place.path), place.entry->executable ? 0755 : 0644);
    return 0;
}

struct stat made_up_status(const Place& place) {
    const wire::AnswerT& entry = *place.entry;
    const bool is_link = place.type == EntryType::link;
    const bool is_folder = place.type == EntryType::folder;
    // One link is how a folder says that the number of its subfolders is unknown.
    struct stat shown{.st_dev = makedev(4095, 0), .st_ino = quick_hash(place.path) >> 1, .st_nlink = 1};
    shown.st_mode = is_link     ? S_IFLNK | 0777
                    : is_folder ? S_IFDIR | 0755
                                : S_IFREG | (entry.executable ? 0755 : 0644);
    static const std::pair owner(geteuid(), getegid());
    std::tie(shown.st_uid, shown.st_gid) = owner;
    shown.st_blksize = 4096;
    shown.st_size = static_cast<off_t>(is_link ? entry.target.size() : is_folder ? 4096 : entry.size);
    shown.st_blocks = (shown.st_size + 4095) / 4096 * 8;
    shown.st_mtim = {time_of(entry) / 1'000'000'000, time_of(entry) % 1'000'000'000};
    shown.st_atim = shown.st_ctim = shown.st_mtim;
    return shown;
}

std::vector<FolderEntry> Overlay::list(const Place& folder) {
    std::vector<FolderEntry> entries;
    const auto add_own = [&](std::string_view leaf) {
        const EntryType type = type_on_disk(root_.on_disk(join_path(folder.path, leaf)));
        if (type != EntryType::none) entries.push_back({std::string(leaf), type});
    };
    if (folder.entry == nullptr) {
        std::error_code gone;
        for (const fs::path& path : fs::directory_iterator(root_.on_disk(folder.path), gone))
            add_own(path.filename().native());
    } else {
        entries = view_.list(folder.path);
        std::erase_if(entries, [&](const FolderEntry& entry) {
            return given_.contains(join_path(folder.path, entry.name));
        });
        const std::string prefix = folder.path == "/" ? folder.path : folder.path + '/';
        for (auto own = given_.lower_bound(prefix); own != given_.end() && own->first.starts_with(prefix);
             ++own) {
            if (parent_of(own->first) == folder.path) add_own(leaf_of(own->first));
        }
    }
    std::ranges::sort(entries, {}, &FolderEntry::name);
    return entries;
}

std::vector<std::string> Overlay::changes() const {
    std::vector<std::string> paths;
    for (const auto& [path, was_there] : given_) {
        const std::optional<FileStatus> now = status_of(root_.on_disk(path).c_str());
        std::error_code ignored;
        const bool is_empty_folder =
            now && now->type == FileStatus::Type::folder && fs::is_empty(root_.on_disk(path), ignored);
        if (now ? now->modified_ns != fixed_time_ns && !is_empty_folder : was_there) paths.push_back(path);
    }
    return paths;
}

void Overlay::clear() {
    for (const auto& [path, was_there] : std::exchange(given_, {})) {
        remove_tree(root_.on_disk(path));
        root_.remove(path);
    }
}

void Overlay::check_shared_files() {
    root_.end_action();
    for (const auto& [file, stamp] : native_files_) {
        if (!still_has(file->path, stamp, file->digest)) throw changed(*file);
    }
}

bool Overlay::is_given(std::string_view path) const {
    for (; path != "/"; path = parent_of(path)) {
        if (given_.contains(path)) return true;
    }
    return false;
}

void Overlay::examine(Place& place, bool is_own) {
    place.entry = nullptr;
    if (is_in_proc(place.path)) {
        // To the kernel, "self" is this process.
        const bool is_self = place.path == "/proc/self" || place.path == "/proc/thread-self";
        place.type = is_self ? EntryType::link : type_on_disk(place.path);
    } else if (is_own) {
        place.type = type_on_disk(root_.on_disk(place.path));
    } else {
        place.entry = &view_.look(place.path);
        place.type = place.entry->type;
    }
    place.is_native = place.is_native && (is_native(place) || place.path == "/");
}

// Nothing if the walk ends here: only the kernel can follow the link, or the place now has an error.
std::optional<std::string> Overlay::follow(Place& link, int process) const {
    if (link.entry != nullptr) {
        if (!is_native(link)) root_.add_stub(link.path, link.type, link.entry->target);
        return link.entry->target;
    }
    if (!is_in_proc(link.path)) {
        const std::string target = read_link(root_.on_disk(link.path)).value_or(".");
        return has_namespaces_ ? target : from_kernel(target).value_or(target);
    }
    if (link.path == "/proc/self" || link.path == "/proc/thread-self") return std::to_string(process);
    std::string target = read_link(link.path).value_or(":");
    if (!target.starts_with('/') && target.find(':') == std::string::npos) return target;
    link.type = EntryType::device;
    if (target.starts_with("/dev/")) return std::nullopt;
    std::optional<std::string> inside = from_kernel(target);
    if (!inside && target.starts_with('/') && !target.ends_with(" (deleted)")) link.error = EACCES;
    return inside;
}

int Overlay::prepare_parent(const Place& place) {
    const Place parent = resolve("/", parent_of(place.path), {});
    if (parent.type != EntryType::folder) return parent.type == EntryType::file ? ENOTDIR : ENOENT;
    root_.add_folder(parent.path);
    return 0;
}

void Overlay::note_given(const Place& place) {
    // What lies below must not be removed by its own path: the tool could put a link on the way.
    given_.erase(given_.lower_bound(place.path + '/'), given_.lower_bound(place.path + '0'));
    given_[place.path] = place.type != EntryType::none;
}

}  // namespace kiln::vfs
