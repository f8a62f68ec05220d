// A workspace that stays open between requests, with what is known of it and the slots that its builds use.
// It holds the project's lock only while there is work, so other commands run as usual; it starts afresh if
// one has written to the state.
#pragma once

#include "coordinator/build/build.hpp"
#include "coordinator/service/freshness.hpp"
#include "coordinator/service/relay.hpp"

namespace kiln::service {

class Resident final : public build::Residence {
public:
    // Waits for the lock, and keeps it. Throws as opening a project does.
    Resident(const build::Locations& locations, build::Observer& observer, Watcher& watcher, Relay& relay,
             const std::atomic<bool>& is_set_aside);
    ~Resident() override;

    // Before each request: takes the lock, and every change so far. Returns false if another must take its
    // place.
    bool refresh();
    // Removes unfinished files, unless a run may still need them.
    void tidy_up();
    // When there is no work left: ends all runs, saves, and lets the lock go. Returns false as `refresh`
    // does.
    bool rest();

    build::Workspace& workspace() { return workspace_; }
    const Freshness& freshness() const { return freshness_; }

    // Makes the relay ready for a task's build. Urgent ones have slots of their own, so they never wait for
    // others.
    execute::Executor& executor_for(const void* task, bool is_urgent, const project::Preferences& settled,
                                    const project::Preferences& of_command);

private:
    struct SlotSet {
        bool is_urgent = false;
        project::Preferences preferences;
        std::unique_ptr<execute::Slots> slots;
        bool has_farm = false;
    };

    void began(const build::Pass& pass) override { relay_.began(pass); }
    void ended(const build::Pass& pass) override;
    std::vector<Stamp> stamp_state() const;

    Relay& relay_;
    build::Workspace workspace_;
    const std::vector<std::string> own_folders_ = workspace_.layout.own_folders();
    Freshness freshness_;
    std::string scratch_;  // For sandboxes, which outlive the lock
    File scratch_lock_;
    std::vector<SlotSet> slot_sets_;
    std::optional<std::vector<Stamp>> state_at_rest_;  // While the lock is not held
};

}  // namespace kiln::service
