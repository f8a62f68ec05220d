#include "coordinator/service/resident.hpp"

#include "common/name.hpp"
#include "coordinator/execute/farm_options.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

namespace kiln::service {
namespace {

// Each is locked by the process that uses it.
void remove_abandoned_scratch(const std::string& folder) {
    std::error_code missing;
    for (const std::filesystem::path& path : std::filesystem::directory_iterator(folder, missing)) {
        if (File::open(path).try_lock()) remove_tree(path);
    }
}

}  // namespace

Resident::Resident(const build::Locations& locations, build::Observer& observer, Watcher& watcher,
                   Relay& relay, const std::atomic<bool>& is_set_aside)
    : Residence(is_set_aside),
      relay_(relay),
      workspace_(locations, build::Layout::Use::write, observer),
      freshness_(workspace_, watcher, standings),
      scratch_(fmt::format("{}/residents/{}", workspace_.layout.state(), getpid())) {
    remove_abandoned_scratch(std::string(folder_of(scratch_)));
    make_folders(scratch_);
    scratch_lock_ = File::open(scratch_);
    scratch_lock_.lock();
    workspace_.tidy_up();
}

Resident::~Resident() {
    relay_.cancel(nullptr);
    slot_sets_.clear();
    run_program("kiln", [this] {
        if (!state_at_rest_) workspace_.tidy_up();
        return remove_tree(scratch_), 0;
    });
}

bool Resident::refresh() {
    if (state_at_rest_) {
        workspace_.layout.lock(workspace_.observer);
        if (stamp_state() != *state_at_rest_) return false;
        state_at_rest_.reset();
    }
    freshness_.catch_up();
    // No node stands for any of these: the workspace takes them in as it opens.
    return !freshness_.is_lost() && project::is_current(workspace_.project) &&
           workspace_.layout.own_folders() == own_folders_ &&
           project::SystemTree(workspace_.project, {}).roots() == workspace_.system.roots();
}

void Resident::tidy_up() {
    if (relay_.is_idle()) workspace_.tidy_up();
}

bool Resident::rest() {
    if (state_at_rest_) return true;
    relay_.cancel(nullptr);
    // A farm's connections keep timers running, and would remember which workers have been warned of.
    std::erase_if(slot_sets_, [](const SlotSet& set) { return set.has_farm; });
    constexpr std::size_t most_kept = 4;
    if (slot_sets_.size() > most_kept) slot_sets_.erase(slot_sets_.begin(), slot_sets_.end() - most_kept);
    workspace_.tidy_up();
    // Compacting means starting afresh, so the journal may grow longer than without a service. Which nodes
    // nothing needs is not known here; the next build without one drops them.
    const auto size_of = [this](const char* leaf) {
        return status_of(join_path(workspace_.layout.state(), leaf).c_str()).value_or(FileStatus()).size;
    };
    if (size_of("journal") > (64 << 20) + size_of("snapshot") / 2 &&
        workspace_.store.compact([](NodeId) { return true; }))
        return false;
    state_at_rest_ = stamp_state();
    workspace_.layout.unlock();
    return true;
}

execute::Executor& Resident::executor_for(const void* task, bool is_urgent,
                                          const project::Preferences& settled,
                                          const project::Preferences& of_command) {
    const auto warn = [this](const std::string& message) { workspace_.observer.warn(message); };
    const auto note = [this](const std::string& message) { workspace_.observer.note(message); };
    execute::SlotOptions options =
        execute::slot_options(settled, of_command, workspace_.layout.root(), scratch_, warn);
    const bool has_farm = options.farm.has_value();
    auto set = std::ranges::find_if(slot_sets_, [&](const SlotSet& known) {
        return known.is_urgent == is_urgent && known.has_farm == has_farm && known.preferences == settled;
    });
    if (set == slot_sets_.end()) {
        set = slot_sets_.insert(
            set, {is_urgent, settled,
                  std::make_unique<execute::Slots>(std::move(options), workspace_.project.pools,
                                                   execute::Notices{warn, note}),
                  has_farm});
    }
    relay_.direct(set->slots.get(), task);
    return relay_;
}

void Resident::ended(const build::Pass& pass) {
    freshness_.learn(pass.reach.examined(), pass.reach.forgotten());
    if (pass.wants_retry() && !is_set_aside()) freshness_.catch_up();
    // Changes were missed, so the pass that follows must go by stamps.
    if (!freshness_.is_lost()) return;
    for (std::uint32_t number = 0; number < workspace_.store.size(); ++number)
        standings[NodeId{number}] = Standing::unknown;
}

// Each write to the state makes one of these files grow, or replaces it.
std::vector<Stamp> Resident::stamp_state() const {
    std::vector<Stamp> stamps;
    for (const char* leaf :
         {"journal", "snapshot", "outputs", "intermediate-outputs", "kiln-output-folder"}) {
        const std::optional<FileStatus> status =
            status_of(join_path(workspace_.layout.state(), leaf).c_str());
        stamps.push_back(status ? status->stamp : Stamp::untrusted);
    }
    return stamps;
}

}  // namespace kiln::service
