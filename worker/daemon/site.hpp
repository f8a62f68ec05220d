// What all the builds on one worker share: its folder, its blobs, its slots, and the state of the machine.
#pragma once

#include "common/blob_store.hpp"
#include "common/file.hpp"
#include "common/machine.hpp"
#include "worker/daemon/slot_table.hpp"
#include "worker/idle_slots.hpp"

#include <atomic>

namespace kiln::worker {

struct SiteOptions {
    std::string folder;
    std::optional<unsigned> slots;
    std::optional<std::uint64_t> kept_memory;
    std::uint64_t store_size = std::uint64_t{50} << 30;
    std::vector<std::string> labels;
};

class Site {
public:
    struct Health {
        wire::Condition condition = wire::Condition::open;
        std::string why;

        bool operator==(const Health&) const = default;
    };

    struct Counters {
        std::atomic<std::uint64_t> finished, died, returned, received_bytes, sent_bytes, refused;
    };

    // Takes the folder for this process, and clears what an earlier one left unfinished.
    explicit Site(const SiteOptions& options);

    // An unused path on the blobs' file system.
    std::string scratch_path();
    wire::WelcomeT describe() const;

    // From one thread, often. Makes room on the disk if it can.
    Health examine();
    // The next examination is then a thorough one.
    void note_fault() { is_in_doubt_ = true; }
    void start_draining() { is_draining_ = true; }
    bool is_draining() const { return is_draining_; }

    // Take a mark as an action starts. If it then fails, the suspicion, unless empty, may be the cause.
    std::uint64_t mark() const { return memory_kills_; }
    std::string suspicion_since(std::uint64_t mark, bool was_quick) const;

    const Resources& resources() const { return resources_; }
    BlobStore& blobs() { return blobs_; }
    SlotTable& slots() { return slots_; }
    IdleSlots& idle_slots() { return idle_slots_; }
    Counters& counters() { return counters_; }

private:
    void try_store();

    const std::string folder_;
    const File lock_;
    const std::vector<std::string> labels_;
    const Resources resources_;
    const std::uint64_t kept_memory_;
    BlobStore blobs_;
    SlotTable slots_;
    IdleSlots idle_slots_{[this] { return slots_.machine().slots - slots_.use().busy_slots; }};
    Counters counters_;
    std::atomic<std::uint64_t> scratch_count_ = 0;
    std::atomic<std::uint64_t> memory_kills_ = 0;
    std::atomic<bool> is_in_doubt_ = false;
    std::atomic<bool> is_draining_ = false;
};

}  // namespace kiln::worker
