// Hears from the kernel what changes in some folders.
//
// The kernel queues an event within the system call that makes the change. So once `take` has emptied the
// queue, it has every change that was complete before it was called; no marker file or delay is needed.
#pragma once

#include "common/file.hpp"

#include <map>
#include <mutex>
#include <thread>
#include <vector>

namespace kiln::service {

enum class Area : std::uint8_t { sources, outputs, intermediates, system };

// A folder, from the root of its area.
struct Place {
    Area area = Area::sources;
    std::string folder;

    auto operator<=>(const Place&) const = default;
};

struct Change {
    Place place;
    std::string leaf;            // Empty if it befell the folder itself
    bool is_structural = false;  // The name came or went
};

class Watcher {
public:
    struct Changes {
        std::vector<Change> list;
        bool are_incomplete = false;  // Anything may have changed
        bool has_new_mounts = false;  // One can hide a watched folder, and no event says so
    };
    // Called for each event, on any thread, under a lock. `is_settled` is false if more of the same edit is
    // likely.
    using OnChange = std::function<void(const Change& change, bool is_settled)>;

    Watcher(std::size_t max_watches, OnChange on_change);
    ~Watcher();

    // Returns why it cannot be watched, or nothing. Links in the path are followed.
    std::optional<std::string> watch(const Place& place, const std::string& path);
    void unwatch(const Place& place);
    void unwatch_all();

    Changes take();

private:
    void listen();
    // These need the mutex.
    void drain();
    void lose_track();

    const std::size_t max_watches_;
    OnChange on_change_;
    File queue_, mounts_, stop_;
    std::mutex mutex_;
    std::multimap<int, Place> places_;  // Through links, one folder can have several
    std::map<Place, int> watches_;
    Changes changes_;
    std::thread listener_;
};

}  // namespace kiln::service
