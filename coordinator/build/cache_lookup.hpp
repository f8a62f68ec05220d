// Looks for an action's result in the cache, a tier at a time.
//
// An entry lists what its run observed. What can be checked without building anything is checked first, and
// derived names then in the order that the run found them, stopping at the first that differs. So a lookup
// builds only what the action itself would ask for.
#pragma once

#include "coordinator/build/action_result.hpp"

namespace kiln::build {

// It lasts from one attempt at the action's node to the next.
class CacheLookup {
public:
    enum class End { hit, miss, waiting };

    // The one to ask next, or null when the lookup has missed.
    cache::Tier* next_tier(Pass& pass, const PlannedAction& action);

    // Waits for the tier. On a hit, the entry's observations have become dependencies. When `waiting`, return
    // from the attempt, and ask again in the next.
    End ask(Pass& pass, graph::Evaluation& evaluation, const PlannedAction& action, cache::Tier& tier);
    // After a hit. If the bytes cannot be had, the tier counts as having missed.
    std::optional<Result> restore(const PlannedAction& action, cache::Tier& tier);

    bool was_asked() const { return was_asked_; }
    // What differs from the nearest entry. Empty if no tier was asked.
    const std::string& why_missed() const { return why_missed_; }
    // After a miss in a dry run.
    std::string forecast() const;
    // How long the action took when it was last stored, or 0.
    std::uint64_t microseconds() const { return microseconds_; }

private:
    class Matcher;

    void note_miss(std::string why, std::size_t nearness);
    void leave_tier();

    std::size_t tier_ = 0;
    std::optional<cache::stored::ManifestT> manifest_;
    std::size_t entry_ = 0;
    std::size_t matched_ = 0;  // How many of that entry's observations are known to hold
    bool has_tried_older_ = false;

    bool was_asked_ = false;
    std::string why_missed_;
    std::string undecided_by_;
    std::size_t nearness_ = 0;
    std::uint64_t microseconds_ = 0;
};

}  // namespace kiln::build
