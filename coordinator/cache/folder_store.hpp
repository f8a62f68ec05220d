// A cache in a folder, which any number of builds on any machines may use at once.
//
// Invariants:
// - A file appears only by rename, from a name that no other writer has.
// - Any file may be removed at any moment: a reader that has it open goes on, and others miss.
// - A file's modification time is when it was last used.
// - `usage` holds the total size, less what running builds have not added yet. Its lock is held to change
//   it, and to evict.
#pragma once

#include "common/file.hpp"
#include "coordinator/cache/store.hpp"

#include <atomic>
#include <mutex>

namespace kiln::cache {

class FolderStore final : public Store {
public:
    enum class Use {
        read_only,
        shared,  // What it writes gets the permissions of the folder, whatever the umask
        own,     // The folder is private
    };
    struct Item {
        std::string path;        // Within the folder
        std::uint64_t size = 0;  // On disk
        std::int64_t used_ns = 0;
    };
    struct Usage {
        std::uint64_t bytes = 0;
        std::uint64_t hits = 0;
        std::uint64_t misses = 0;
    };

    // With a limit, it evicts as it is written to.
    FolderStore(const std::string& folder, Use use, std::optional<std::uint64_t> limit = std::nullopt);

    std::optional<std::string> get(const ObjectName& name) override;
    bool has(const ObjectName& name) override;
    void put(const ObjectName& name, std::string_view bytes) override;
    void discard(const ObjectName& name) override;

    // Of objects only, in no order.
    std::vector<Item> items() const;
    Usage usage() const;
    // Adds what has been written, and these counts, to `usage`. Evicts if that is over the limit.
    void settle(std::uint64_t hits = 0, std::uint64_t misses = 0);
    // Evicts down to the size, least recently used first. Returns what went.
    std::vector<Item> shrink_to(std::uint64_t size);

private:
    void create();
    void update_usage(const std::function<void(Usage&)>& change);
    std::vector<Item> evict(std::uint64_t size, Usage& usage) const;

    const std::string folder_;
    const Use use_;
    const std::optional<std::uint64_t> limit_;
    const std::string temporary_prefix_;
    std::atomic<std::uint64_t> temporary_count_ = 0;
    std::atomic<std::uint64_t> unsettled_bytes_ = 0;
    std::mutex mutex_;
    std::atomic<unsigned> file_mode_ = 0;
};

}  // namespace kiln::cache
