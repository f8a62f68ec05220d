// Files stored by digest, up to a size, and lent to builds that cannot see the store itself.
//
// Invariants:
// - A blob appears only by rename, so a reader never sees part of one.
// - A blob is lent only if this process has hashed it and its stamp is the same as then.
//   A damaged blob is removed, and is then simply missing.
// - Blobs are read-only and executable, so that programs can run from the store.
// - The least recently used go first, with all their links. One that is held never goes, so what running
//   actions need may pass the limit.
#pragma once

#include "common/digest.hpp"
#include "common/stamp.hpp"

#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace kiln {

class BlobStore {
public:
    // A folder on the same file system, in which blobs appear as links named by their digests. Its owner
    // removes it.
    using View = std::shared_ptr<const std::string>;

    // Takes stock of what an earlier process left.
    BlobStore(std::string folder, std::uint64_t limit);

    // If the store has the blob: holds it, links it into the view, and returns its stamp.
    std::optional<Stamp> hold(const Digest& digest, const View& view);
    // Moves in a verified file from the same file system, and holds it.
    void adopt(const std::string& path, const Digest& digest);
    // Once for each hold.
    void release(const std::vector<Digest>& digests);

    void shrink_to(std::uint64_t size);
    // For a blob that is held, and a reader that verifies what it gets.
    std::string path_of(const Digest& digest) const;
    std::uint64_t size();
    std::uint64_t limit() const { return limit_; }

private:
    struct Entry {
        std::uint64_t size = 0;
        Stamp verified = Stamp::untrusted;
        unsigned holds = 0;
        std::list<Digest>::iterator place;  // In unheld_, if it is
        std::vector<std::weak_ptr<const std::string>> views;
    };

    void add_hold(const Digest& digest);
    std::optional<Stamp> verify(const Digest& digest);
    // These two need the mutex.
    void remove(const Digest& digest, Entry& entry);
    void evict(std::uint64_t size);

    const std::string folder_;
    const std::uint64_t limit_;
    std::mutex mutex_;
    std::unordered_map<Digest, Entry> entries_;
    std::list<Digest> unheld_;  // Least recently used first
    std::uint64_t size_ = 0;
};

}  // namespace kiln
