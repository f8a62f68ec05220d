// Files stored by digest.
//
// Invariants:
// - A blob appears only by rename, so a reader never sees part of one.
// - `find` returns a blob only if this process has hashed it and its stamp is the same as then.
//   A damaged blob is removed, and is then simply missing.
// - Blobs are read-only and executable, so that programs can run from the store.
#pragma once

#include "common/digest.hpp"
#include "common/stamp.hpp"

#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

namespace kiln {

class BlobStore {
public:
    struct Blob {
        std::string path;
        Stamp stamp = Stamp::untrusted;
    };
    enum class Trust { verified, claimed };

    explicit BlobStore(std::string folder) : folder_(std::move(folder)) {}

    std::optional<Blob> find(const Digest& digest);
    // Moves in a file from the same file system. One whose digest is only claimed is hashed when found.
    Blob adopt(const std::string& path, const Digest& digest, Trust trust);
    // For readers that verify what they get.
    std::string path_of(const Digest& digest) const;

private:
    std::string folder_;
    std::mutex mutex_;
    std::unordered_map<Digest, Stamp> verified_;
};

}  // namespace kiln
