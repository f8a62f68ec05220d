#include "common/blob_store.hpp"

#include "common/error.hpp"
#include "common/file.hpp"
#include "common/name.hpp"

#include <sys/stat.h>

namespace kiln {

std::optional<BlobStore::Blob> BlobStore::find(const Digest& digest) {
    const std::string path = path_of(digest);
    const std::optional<FileStatus> status = status_of(path.c_str());
    if (!status) return std::nullopt;
    {
        const std::scoped_lock lock(mutex_);
        const auto known = verified_.find(digest);
        if (known != verified_.end() && known->second == status->stamp) return Blob{path, status->stamp};
    }
    const HashedFile hashed = hash_file(path);
    if (hashed.content.digest != digest || !hashed.content.executable) {
        remove_file(path);
        return std::nullopt;
    }
    const std::scoped_lock lock(mutex_);
    verified_[digest] = hashed.stamp;
    return Blob{path, hashed.stamp};
}

BlobStore::Blob BlobStore::adopt(const std::string& path, const Digest& digest, Trust trust) {
    const std::string destination = path_of(digest);
    // Replacing a good blob would change its stamp under the actions that are reading it.
    if (std::optional<Blob> existing = find(digest)) {
        remove_file(path);
        return *existing;
    }
    if (chmod(path.c_str(), 0555) != 0) throw_system_error(path, "protect");
    std::optional<Stamp> stamp = move_and_stamp(path, destination);
    if (!stamp && errno == ENOENT) {
        make_folders(std::string(folder_of(destination)));
        stamp = move_and_stamp(path, destination);
    }
    if (!stamp) throw_system_error(destination, "store");
    if (trust == Trust::claimed) return {destination, Stamp::untrusted};
    const std::scoped_lock lock(mutex_);
    verified_[digest] = *stamp;
    return {destination, *stamp};
}

std::string BlobStore::path_of(const Digest& digest) const {
    const std::string hex = digest.hex();
    return fmt::format("{}/{}/{}", folder_, hex.substr(0, 2), hex);
}

}  // namespace kiln
