#include "vfs/sandbox/root.hpp"

#include "common/name.hpp"
#include "vfs/interruption.hpp"
#include "vfs/sandbox/namespaces.hpp"
#include "vfs/tool_paths.hpp"
#include "vfs/verified_reader.hpp"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <filesystem>

namespace kiln::vfs {
namespace {

using wire::EntryType;

// Larger tool files are mounted, so that all slots share one copy in the page cache.
constexpr std::uint64_t largest_copied_tool_file = 128 << 10;
// Project files that the last action did not use are removed once this many have piled up.
constexpr std::size_t spare_items = 512;
constexpr std::uint64_t spare_bytes = 64 << 20;

unsigned mode_of(const wire::AnswerT& file) {
    return file.executable ? 0755 : 0644;
}

std::array<timespec, 2> times_at(std::int64_t nanoseconds) {
    const timespec time{nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
    return {time, time};
}

void write_copy(const std::string& path, const wire::AnswerT& file) {
    const File copy(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0644), path);
    if (!copy) throw_system_error(path, "write");
    if (file.kind == wire::QueryKind::sandbox) {
        copy.write(file.target);
    } else if (!VerifiedReader(file).copy_to(copy)) {
        throw changed(file);
    }
    fchmod(copy.descriptor(), mode_of(file));
    futimens(copy.descriptor(), times_at(time_of(file)).data());
}

// This process has privileges in its namespace that a tool has not.
bool is_open_to_tools(const wire::AnswerT& file) {
    const unsigned wanted = file.executable ? S_IROTH | S_IXOTH : S_IROTH;
    struct stat raw{};
    return stat(file.path.c_str(), &raw) == 0 && (raw.st_mode & wanted) == wanted;
}

}  // namespace

std::int64_t time_of(const wire::AnswerT& file) {
    return file.kind == wire::QueryKind::system && file.type == EntryType::file
               ? std::max<std::int64_t>(file.modified_ns, 0)
               : fixed_time_ns;
}

Root::Root(const std::string& scratch, bool has_namespaces)
    : has_namespaces_(has_namespaces), shared_(scratch + "/shared") {
    make_folders(shared_);
    std::string own = scratch + "/XXXXXX";
    if (mkdtemp(own.data()) == nullptr) throw_system_error(scratch, "create a folder");
    own = std::filesystem::canonical(own);
    disk_ = own + "/root";
    mounted_ = has_namespaces ? own + "/mounted" : disk_;
    make_folders(disk_);
    items_["/"].type = EntryType::folder;
    add_folder(project_path);
    if (!has_namespaces) return;
    make_folders(mounted_);
    bind_mount(disk_, mounted_, Access::read_write);
    add_folder("/proc");
    mount_proc(mounted_ + "/proc");
}

void Root::add_folder(std::string_view path) {
    add(path, EntryType::folder);
}

void Root::add_stub(const std::string& path, EntryType type, const std::string& target) {
    add(path, type == EntryType::unreadable ? EntryType::file : type, type == EntryType::link ? target : "");
}

void Root::add_file(const std::string& path, wire::AnswerT& file, const std::function<void()>& fetch) {
    const std::pair version(Content{file.digest, file.size, file.executable}, time_of(file));
    Item& item = add(path, EntryType::file);
    if (item.version != version) {
        fetch();
        drop_mount(path, item);
        item.version.reset();
        if (mounts(file)) {
            auto source = std::make_unique<wire::AnswerT>(mountable(file));
            bind_mount(source->path, mounted_ + path, Access::read_only);
            item.mounted_from = std::move(source);
        } else {
            write_copy(on_disk(path), file);
            copied_bytes_ += file.size;
        }
        item.version = version;
    }
    if (item.mounted_from && std::exchange(item.opened_in, action_) != action_) used_mounts_.push_back(path);
}

bool Root::mounts(const wire::AnswerT& file) const {
    return has_namespaces_ && file.kind == wire::QueryKind::system && file.size > largest_copied_tool_file;
}

void Root::remove(const std::string& path) {
    if (const auto found = items_.find(path); found != items_.end()) {
        erase_below(path, [](const auto& /*item*/) { return true; });
        drop_mount(path, found->second);
        items_.erase(found);
        remove_tree(on_disk(path));
    }
}

void Root::hand_over(const std::string& path, const wire::AnswerT& entry) {
    const auto found = items_.find(path);
    if (found->second.mounted_from) {
        write_copy(on_disk(path), *found->second.mounted_from);
        utimensat(AT_FDCWD, on_disk(path).c_str(), times_at(time_of(entry)).data(), 0);
        drop_mount(path, found->second);
    }
    if (entry.type == EntryType::folder) {
        erase_below(path, [](const auto& /*item*/) { return true; });
        utimensat(AT_FDCWD, on_disk(path).c_str(), times_at(fixed_time_ns).data(), AT_SYMLINK_NOFOLLOW);
    }
    items_.erase(found);
}

void Root::begin_action(std::uint32_t revision) {
    if (std::exchange(revision_, revision) == revision) return;
    for (auto& [path, item] : items_) {
        const wire::AnswerT* source = item.mounted_from.get();
        const std::optional<FileStatus> status =
            source != nullptr ? status_of(source->path.c_str()) : std::nullopt;
        if (source != nullptr && !(status && status->has(Stamp{source->stamp}))) item.version.reset();
    }
}

void Root::end_action() {
    if (items_.size() > item_limit_ || copied_bytes_ > spare_bytes) {
        erase_below(std::string(project_path),
                    [&](const auto& item) { return item.second.used_in != action_; });
        item_limit_ = 2 * items_.size() + spare_items;
        copied_bytes_ = 0;
    }
    ++action_;
    for (const std::string& path : std::exchange(used_mounts_, {})) {
        const auto found = items_.find(path);
        const wire::AnswerT* source = found != items_.end() ? found->second.mounted_from.get() : nullptr;
        if (source != nullptr && !still_has(source->path, Stamp{source->stamp}, source->digest))
            throw changed(*source);
    }
}

Root::Item& Root::add(std::string_view path, EntryType type, const std::string& target) {
    auto found = items_.find(path);
    if (found != items_.end() && (found->second.type != type || found->second.target != target)) {
        remove(std::string(path));
        found = items_.end();
    }
    if (found != items_.end() && found->second.used_in == action_) return found->second;
    if (path != "/") add_folder(parent_of(path));
    if (found == items_.end()) {
        const std::string disk = on_disk(path);
        const int result = type == EntryType::folder ? mkdir(disk.c_str(), 0755)
                           : type == EntryType::link ? symlink(target.c_str(), disk.c_str())
                                                     : mknod(disk.c_str(), S_IFREG | 0644, 0);
        // A folder outlives its item if the tool had something in it.
        if (result != 0 && (errno != EEXIST || type != EntryType::folder)) throw_system_error(path, "create");
        if (type == EntryType::device && has_namespaces_)
            bind_mount(std::string(path), mounted_ + std::string(path), Access::read_only);
        found = items_.emplace(path, Item{.type = type, .target = target}).first;
    }
    found->second.used_in = action_;
    return found->second;
}

void Root::drop_mount(const std::string& path, Item& item) const {
    if (!item.mounted_from) return;
    unmount(mounted_ + path);
    item.mounted_from.reset();
}

// Deepest first. A folder in which the tool has something stays on disk.
void Root::erase_below(const std::string& folder,
                       const std::function<bool(const Items::value_type&)>& is_doomed) {
    const std::string prefix = folder + '/';
    // '0' follows '/'.
    for (auto item = items_.lower_bound(folder + '0'); item != items_.begin();) {
        if (!(--item)->first.starts_with(prefix)) break;
        if (!is_doomed(*item)) continue;
        drop_mount(item->first, item->second);
        unlinkat(AT_FDCWD, on_disk(item->first).c_str(),
                 item->second.type == EntryType::folder ? AT_REMOVEDIR : 0);
        item = items_.erase(item);
    }
}

// The original if it can be used as the tool should; otherwise a copy that this build's hosts share.
wire::AnswerT Root::mountable(const wire::AnswerT& file) const {
    const std::optional<FileStatus> status = status_of(file.path.c_str());
    struct statvfs volume{};
    if (status && status->has(Stamp{file.stamp}) && is_open_to_tools(file) &&
        statvfs(file.path.c_str(), &volume) == 0 && (volume.f_flag & ST_NOEXEC) == 0)
        return file;

    wire::AnswerT copy = file;
    copy.path = fmt::format("{}/{}-{:o}", shared_, file.digest.hex(), mode_of(file));
    const File folder = File::open(shared_);
    folder.lock();
    if (!status_of(copy.path.c_str())) {
        write_copy(copy.path + ".new", file);
        if (rename((copy.path + ".new").c_str(), copy.path.c_str()) != 0)
            throw_system_error(copy.path, "create");
    }
    copy.stamp = static_cast<std::uint64_t>(File::open(copy.path).status().stamp);
    return copy;
}

}  // namespace kiln::vfs
