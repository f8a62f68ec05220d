#include "coordinator/service/watcher.hpp"

#include "common/error.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace kiln::service {
namespace {

constexpr std::uint32_t structural_events = IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO;
constexpr std::uint32_t watched_events =
    structural_events | IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE | IN_DELETE_SELF | IN_MOVE_SELF;
// Past this many, checking everything is quicker than keeping them.
constexpr std::size_t max_changes = std::size_t{1} << 21;

// On any other kind, another machine or a program behind it may make changes of which this kernel hears
// nothing.
bool reports_all_changes(const std::string& path) {
    constexpr long zfs = 0x2FC12FC1, bcachefs = 0xCA451A4E, ntfs3 = 0x7366746E;
    constexpr std::array<long, 14> local = {EXT4_SUPER_MAGIC,
                                            XFS_SUPER_MAGIC,
                                            BTRFS_SUPER_MAGIC,
                                            TMPFS_MAGIC,
                                            RAMFS_MAGIC,
                                            OVERLAYFS_SUPER_MAGIC,
                                            F2FS_SUPER_MAGIC,
                                            SQUASHFS_MAGIC,
                                            EROFS_SUPER_MAGIC_V1,
                                            MSDOS_SUPER_MAGIC,
                                            EXFAT_SUPER_MAGIC,
                                            zfs,
                                            bcachefs,
                                            ntfs3};
    struct statfs system{};
    return statfs(path.c_str(), &system) == 0 && std::ranges::find(local, system.f_type) != local.end();
}

}  // namespace

Watcher::Watcher(std::size_t max_watches, OnChange on_change)
    : max_watches_(max_watches),
      on_change_(std::move(on_change)),
      queue_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC), "the watcher"),
      mounts_(open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC), "the mounts"),
      stop_(eventfd(0, EFD_CLOEXEC), "the watcher") {
    if (!stop_) throw_system_error(stop_.path(), "create");
    listener_ = std::thread([this] { listen(); });
}

Watcher::~Watcher() {
    eventfd_write(stop_.descriptor(), 1);
    listener_.join();
}

std::optional<std::string> Watcher::watch(const Place& place, const std::string& path) {
    const std::scoped_lock lock(mutex_);
    if (watches_.contains(place)) return std::nullopt;
    if (watches_.size() >= max_watches_) return "--max-watches allows no more";
    if (!queue_) return "the sysctl fs.inotify.max_user_instances allows no more watchers";
    const int watch =
        inotify_add_watch(queue_.descriptor(), path.c_str(), watched_events | IN_ONLYDIR | IN_EXCL_UNLINK);
    if (watch < 0) return errno == ENOSPC ? "the sysctl fs.inotify.max_user_watches allows no more" : "";
    if (!reports_all_changes(path)) {
        inotify_rm_watch(queue_.descriptor(), watch);
        return "its file system does not report changes from other machines";
    }
    places_.emplace(watch, place);
    watches_[place] = watch;
    return std::nullopt;
}

void Watcher::unwatch(const Place& place) {
    const std::scoped_lock lock(mutex_);
    const auto entry = watches_.extract(place);
    if (!entry) return;
    const auto [first, last] = places_.equal_range(entry.mapped());
    places_.erase(std::find_if(first, last, [&](const auto& known) { return known.second == place; }));
    if (!places_.contains(entry.mapped())) inotify_rm_watch(queue_.descriptor(), entry.mapped());
}

void Watcher::unwatch_all() {
    const std::scoped_lock lock(mutex_);
    for (const auto& [watch, place] : std::exchange(places_, {}))
        inotify_rm_watch(queue_.descriptor(), watch);
    watches_.clear();
    drain();
    changes_ = {};
}

Watcher::Changes Watcher::take() {
    const std::scoped_lock lock(mutex_);
    drain();

    pollfd mounts{mounts_.descriptor(), POLLPRI, 0};
    changes_.has_new_mounts = poll(&mounts, 1, 0) > 0;
    return std::exchange(changes_, {});
}

void Watcher::listen() {
    std::array<pollfd, 2> watched = {{{stop_.descriptor(), POLLIN, 0}, {queue_.descriptor(), POLLIN, 0}}};
    while (TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), -1)) > 0 && watched[0].revents == 0) {
        const std::scoped_lock lock(mutex_);
        drain();
    }
}

void Watcher::drain() {
    alignas(inotify_event) std::array<char, 16384> buffer;
    for (ssize_t size = 0;
         (size = TEMP_FAILURE_RETRY(read(queue_.descriptor(), buffer.data(), buffer.size()))) > 0;) {
        for (const char* at = buffer.data(); at < buffer.data() + size;) {
            const auto& event = *reinterpret_cast<const inotify_event*>(at);
            at += sizeof event + event.len;
            if ((event.mask & IN_Q_OVERFLOW) != 0 || changes_.list.size() > max_changes) lose_track();
            // An editor's save may begin by removing the file, and a large one is written in many steps.
            const bool is_settled = (event.mask & (IN_CLOSE_WRITE | IN_MOVED_TO)) != 0;
            for (auto [place, last] = places_.equal_range(event.wd); place != last; ++place) {
                Change change{place->second, event.len > 0 ? event.name : "",
                              (event.mask & structural_events) != 0};
                on_change_(change, is_settled);
                if (!changes_.are_incomplete) changes_.list.push_back(std::move(change));
            }
        }
    }
}

void Watcher::lose_track() {
    changes_ = {.are_incomplete = true};
    on_change_({}, false);
}

}  // namespace kiln::service
