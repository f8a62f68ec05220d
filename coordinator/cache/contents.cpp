#include "coordinator/cache/contents.hpp"

#include "common/file.hpp"
#include "common/scope_exit.hpp"

#include <semaphore>

namespace kiln::cache {
namespace {

// A file of this size has blobs of its own, which other results with the same file share.
constexpr std::uint64_t large_file_size = 256 << 10;
// Up to this, the bytes go in the entry, and a hit is one request.
constexpr std::uint64_t max_content_size = 4096;

std::uint64_t total_size(const stored::EntryT& entry) {
    std::uint64_t total = 0;
    for (const wire::OutputT& file : entry.files) total += file.size;
    return total;
}

// Bounds the threads that hold large blobs.
class MemoryPermit {
public:
    explicit MemoryPermit(const stored::EntryT& entry) : is_needed_(total_size(entry) > 2 * large_file_size) {
        if (is_needed_) permits.acquire();
    }
    MemoryPermit(const MemoryPermit&) = delete;
    MemoryPermit& operator=(const MemoryPermit&) = delete;
    ~MemoryPermit() {
        if (is_needed_) permits.release();
    }

private:
    static inline std::counting_semaphore<> permits{10};
    bool is_needed_;
};

// The bytes of an entry's files, end to end.
class BlobStream {
public:
    BlobStream(Tier& tier, const stored::EntryT& entry)
        : tier_(tier), blobs_(entry.blobs), rest_(bytes_in(entry.content)) {}

    // Up to `size` bytes; none if there are no more to be had.
    std::string_view next(std::uint64_t size) {
        if (rest_.empty() && !blobs_.empty()) {
            blob_ = tier_.read(blob_name(blobs_.front().digest)).value_or("");
            digest_ = blobs_.front().digest;
            blobs_ = blobs_.subspan(1);
            rest_ = blob_;
        }
        const std::string_view piece = rest_.substr(0, size);
        rest_.remove_prefix(piece.size());
        return piece;
    }

    // Saves hashing twice.
    bool is_known_to_be(std::string_view piece, const Digest& digest) const {
        return digest == digest_ && piece.size() == blob_.size();
    }

private:
    Tier& tier_;
    std::span<const stored::BlobT> blobs_;
    std::string blob_;
    Digest digest_;
    std::string_view rest_;
};

bool unpack_file(BlobStream& stream, const wire::OutputT& wanted) {
    File file = File::create(wanted.path, wanted.executable ? 0777 : 0666);
    Hasher hasher;
    bool is_verified = false;
    for (std::uint64_t left = wanted.size; left > 0;) {
        const std::string_view piece = stream.next(left);
        if (piece.empty()) return false;
        is_verified = piece.size() == wanted.size && stream.is_known_to_be(piece, wanted.digest);
        if (!is_verified) hasher.update(piece);
        file.write(piece);
        left -= piece.size();
    }
    file.close();
    return is_verified || hasher.finish() == wanted.digest;
}

}  // namespace

bool pack_files(stored::EntryT& entry, const std::function<void(const Digest&, std::string_view)>& take) {
    const MemoryPermit permit(entry);
    std::string blob;
    blob.reserve(std::min<std::uint64_t>(total_size(entry), max_blob_size));
    const auto end_blob = [&](const std::optional<Digest>& known = std::nullopt) {
        if (blob.empty()) return;
        stored::BlobT& added = entry.blobs.emplace_back();
        added.digest = known ? *known : digest_of(blob);
        added.size = static_cast<std::uint32_t>(blob.size());
        take(added.digest, blob);
        blob.clear();
    };
    for (wire::OutputT& output : entry.files) {
        const bool is_large = output.size >= large_file_size;
        if (is_large) end_blob();
        const File file = File::open(std::exchange(output.path, {}));
        Hasher hasher;
        for (std::uint64_t offset = 0; offset < output.size;) {
            if (blob.size() == max_blob_size) end_blob();
            const std::size_t start = blob.size();
            blob.resize(std::min<std::uint64_t>(max_blob_size, start + output.size - offset));
            const std::span piece = std::span(blob).subspan(start);
            if (file.read_at(offset, piece) != piece.size()) return false;
            hasher.update(bytes_in(piece));
            offset += piece.size();
        }
        if (hasher.finish() != output.digest) return false;
        if (is_large) end_blob(blob.size() == output.size ? std::optional(output.digest) : std::nullopt);
    }
    if (entry.blobs.empty() && blob.size() <= max_content_size) {
        entry.content.assign(blob.begin(), blob.end());
    } else {
        end_blob();
    }
    return true;
}

bool unpack_files(Tier& tier, stored::EntryT& entry, const std::string& staging) {
    const MemoryPermit permit(entry);
    BlobStream stream(tier, entry);
    std::size_t created = 0;
    const ScopeExit remove_unfinished([&] {
        for (const wire::OutputT& file : std::span(entry.files).first(created))
            std::remove(file.path.c_str());
    });
    for (wire::OutputT& file : entry.files) {
        file.path = staging + std::to_string(++created);
        if (!unpack_file(stream, file)) return false;
    }
    created = 0;
    return true;
}

}  // namespace kiln::cache
