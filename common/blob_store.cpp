#include "common/blob_store.hpp"

#include "common/error.hpp"
#include "common/file.hpp"
#include "common/name.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

namespace kiln {
namespace {

std::uint64_t size_on_disk(const FileStatus& status) {
    constexpr std::uint64_t block = 4096;
    return std::max(block, (status.size + block - 1) / block * block);
}

}  // namespace

BlobStore::BlobStore(std::string folder, std::uint64_t limit) : folder_(std::move(folder)), limit_(limit) {
    make_folders(folder_);
    // Each loan changes a blob's change time, which therefore tells its last use.
    std::vector<std::pair<std::int64_t, Digest>> found;
    for (const std::filesystem::path& path : std::filesystem::recursive_directory_iterator(folder_)) {
        const std::optional<Digest> digest = Digest::from_hex(path.filename().native());
        const std::optional<FileStatus> status = digest ? status_of(path.c_str()) : std::nullopt;
        if (!status || path != path_of(*digest)) continue;
        size_ += entries_[*digest].size = size_on_disk(*status);
        found.emplace_back(status->changed_ns, *digest);
    }
    std::ranges::sort(found);
    for (const auto& [time, digest] : found) entries_[digest].place = unheld_.insert(unheld_.end(), digest);
    evict(limit_);
}

std::optional<Stamp> BlobStore::hold(const Digest& digest, const View& view) {
    add_hold(digest);
    try {
        if (const std::optional<Stamp> stamp = verify(digest)) {
            const std::scoped_lock lock(mutex_);
            auto& views = entries_.at(digest).views;
            std::erase_if(views, [](const auto& other) { return other.expired(); });
            if (std::ranges::any_of(views, [&](const auto& other) { return other.lock() == view; }))
                return stamp;
            if (link(path_of(digest).c_str(), join_path(*view, digest.hex()).c_str()) != 0)
                throw_system_error(path_of(digest), "link");
            views.emplace_back(view);
            return stamp;
        }
    } catch (...) {
        release({digest});
        throw;
    }
    release({digest});
    return std::nullopt;
}

void BlobStore::adopt(const std::string& path, const Digest& digest) {
    const std::string destination = path_of(digest);
    add_hold(digest);
    try {
        verify(digest);
        const std::scoped_lock lock(mutex_);
        Entry& entry = entries_.at(digest);
        // Replacing a good blob would change its stamp under the actions that are reading it.
        if (entry.verified != Stamp::untrusted) return remove_file(path);
        if (chmod(path.c_str(), 0555) != 0) throw_system_error(path, "protect");
        bool is_moved = move_and_stamp(path, destination).has_value();
        if (!is_moved && errno == ENOENT) {
            make_folders(std::string(folder_of(destination)));
            is_moved = move_and_stamp(path, destination).has_value();
        }
        const std::optional<FileStatus> status = is_moved ? status_of(destination.c_str()) : std::nullopt;
        if (!status) throw_system_error(destination, "store");
        entry.verified = status->blob_stamp;
        size_ += size_on_disk(*status) - std::exchange(entry.size, size_on_disk(*status));
        evict(limit_);
    } catch (...) {
        release({digest});
        throw;
    }
}

void BlobStore::release(const std::vector<Digest>& digests) {
    const std::scoped_lock lock(mutex_);
    for (const Digest& digest : digests) {
        Entry& entry = entries_.at(digest);
        if (--entry.holds > 0) continue;
        if (entry.size == 0) {
            entries_.erase(digest);
        } else {
            entry.place = unheld_.insert(unheld_.end(), digest);
        }
    }
    evict(limit_);
}

void BlobStore::shrink_to(std::uint64_t size) {
    const std::scoped_lock lock(mutex_);
    evict(size);
}

std::string BlobStore::path_of(const Digest& digest) const {
    const std::string hex = digest.hex();
    return fmt::format("{}/{}/{}", folder_, hex.substr(0, 2), hex);
}

std::uint64_t BlobStore::size() {
    const std::scoped_lock lock(mutex_);
    return size_;
}

// A blob that is missing has an entry of no size for as long as it is held.
void BlobStore::add_hold(const Digest& digest) {
    const std::scoped_lock lock(mutex_);
    const auto [entry, is_new] = entries_.try_emplace(digest);
    if (entry->second.holds++ == 0 && !is_new) unheld_.erase(entry->second.place);
}

std::optional<Stamp> BlobStore::verify(const Digest& digest) {
    const std::string path = path_of(digest);
    const auto stamp_now = [&] { return status_of(path.c_str()).value_or(FileStatus()).blob_stamp; };
    std::unique_lock lock(mutex_);
    Entry& entry = entries_.at(digest);
    while (entry.size > 0) {
        const Stamp stamp = stamp_now();
        if (stamp != Stamp::untrusted && stamp == entry.verified) return stamp;
        lock.unlock();
        bool is_intact = false;
        try {
            const Content content = hash_file(path).content;
            is_intact = content.digest == digest && content.executable;
        } catch (const Error&) {
            is_intact = false;
        }
        lock.lock();
        // Another thread may have replaced it meanwhile.
        if (stamp_now() != stamp) continue;
        if (!is_intact || (entry.verified != Stamp::untrusted && entry.verified != stamp)) {
            remove(digest, entry);
        } else {
            entry.verified = stamp;
        }
    }
    return std::nullopt;
}

void BlobStore::remove(const Digest& digest, Entry& entry) {
    unlink(path_of(digest).c_str());
    for (const auto& weak : std::exchange(entry.views, {})) {
        if (const View view = weak.lock()) unlink(join_path(*view, digest.hex()).c_str());
    }
    entry.verified = Stamp::untrusted;
    size_ -= std::exchange(entry.size, 0);
}

void BlobStore::evict(std::uint64_t size) {
    for (; size_ > size && !unheld_.empty(); unheld_.pop_front()) {
        remove(unheld_.front(), entries_.at(unheld_.front()));
        entries_.erase(unheld_.front());
    }
}

}  // namespace kiln
