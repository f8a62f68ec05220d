// What a finished pass came to: counts of actions, and the failures with what pulled each in.
#pragma once

#include "coordinator/build/pass.hpp"

namespace kiln::build {

struct Summary {
    struct Counts {
        std::size_t ran = 0;
        std::size_t remote = 0;  // Part of `ran`
        std::size_t cached = 0;
        std::size_t up_to_date = 0;
        std::size_t failed = 0;
        std::size_t skipped = 0;
    };

    struct Problem {
        std::string name;
        std::string platform;
        std::string message;
        std::vector<std::string> chain;  // Who wanted it, who wanted that, and so on up to a target
    };

    Counts actions;
    std::vector<Problem> problems;  // Sorted
    std::size_t removed = 0;        // Stale outputs

    bool ok() const { return problems.empty(); }
};

Summary summarize(const Pass& pass, std::span<const NodeId> targets);

// For a pass in a residence in which nothing failed, and which is known to reach so many actions.
Summary summarize_changes(const Pass& pass, std::size_t actions);

// Nearest first, ending with the target. Empty for a target itself.
std::vector<std::string> chain_of(const Pass& pass, NodeId node);

// Why a name that succeeded is not an output.
std::string describe_underived(const Nodes& nodes, NodeId node);

}  // namespace kiln::build
