// The folders that are watched, and the nodes that count on each. A folder is watched only if all above it in
// its area are, so that a move is heard of wherever it happens.
#pragma once

#include "coordinator/build/workspace.hpp"
#include "coordinator/service/watcher.hpp"

namespace kiln::service {

class Coverage {
public:
    struct Folder {
        bool is_watched = false;
        std::uint64_t since = 0;  // The round in which that was tried
        std::pair<dev_t, ino_t> identity;
        std::vector<graph::NodeId> residents;
    };

    Coverage(build::Workspace& workspace, Watcher& watcher);

    std::string path_of(const Place& place) const;
    void next_round() { ++round_; }
    // Whether changes before this round may have gone unheard.
    bool is_new(const Folder& folder) const { return folder.since == round_; }

    Folder& cover(const Place& place);
    const Folder* find(const Place& place) const;
    // Stops watching the folder and all below it, and gives what they were.
    std::vector<std::pair<Place, Folder>> drop(const Place& place);
    // The folders that are no longer the ones that were watched. Without an event, that can befall a root or
    // a linked folder at any time, and any other when something is mounted.
    std::vector<Place> find_displaced(bool has_new_mounts) const;

private:
    build::Workspace& workspace_;
    Watcher& watcher_;
    std::uint64_t round_ = 1;
    std::map<Place, Folder> folders_;
    std::set<Place> anchors_;  // The roots and the linked folders
    bool has_warned_ = false;
};

}  // namespace kiln::service
