// A new result for an action, wherever it came from: checking it, and making it the node's value.
#pragma once

#include "coordinator/build/planned_action.hpp"

namespace kiln::build {

struct Result {
    std::vector<wire::OutputT> files;  // Staged
    std::vector<std::string> runtime_dependencies;
    std::unique_ptr<stored::ActionT> record = std::make_unique<stored::ActionT>();
    Activity activity = Activity::ran;
};

// A result may come from another machine, so nothing about it is taken on trust.
std::optional<std::string> find_problem(const wire::JobT& job, const Result& result);

// Of an action's node.
std::uint8_t flags_for(const OutputSet& outputs, const project::Rule& rule);

// Ends the evaluation, whose dependencies from `first_observation` on are what the result's run observed.
// Returns whether it succeeded.
bool publish(Pass& pass, graph::Evaluation& evaluation, const PlannedAction& action, Result result,
             std::size_t first_observation);

// In words, how the result is not the one that the node has. Nothing if it is.
std::optional<std::string> find_difference(const Nodes& nodes, NodeId action, const Result& result);

}  // namespace kiln::build
