// What all the builds on one worker share: its folder, its blobs and its slots.
#pragma once

#include "common/blob_store.hpp"
#include "common/file.hpp"

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <string>

namespace kiln::worker {

class Site {
public:
    // Takes the folder for this process, and clears what an earlier one left unfinished.
    Site(const std::string& folder, unsigned slot_count);

    // An unused path on the blobs' file system.
    std::string scratch_path();

    // Holds slots while it lives. They are given in the order they were asked for, so that no build
    // can starve another.
    class Slot {
    public:
        Slot(Site& site, unsigned count);
        Slot(const Slot&) = delete;
        Slot& operator=(const Slot&) = delete;
        ~Slot();

    private:
        Site& site_;
        unsigned count_;
    };

    unsigned slot_count() const { return slot_count_; }
    BlobStore& blobs() { return blobs_; }

private:
    std::string folder_;
    File lock_;
    BlobStore blobs_;
    std::atomic<std::uint64_t> scratch_count_ = 0;

    unsigned slot_count_;
    std::mutex mutex_;
    std::condition_variable slot_freed_;
    std::uint64_t slots_asked_ = 0;
    std::uint64_t slots_returned_ = 0;
};

}  // namespace kiln::worker
