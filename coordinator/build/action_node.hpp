// The node of an action: decides whether its recorded result still holds, and otherwise gets a new one
// and publishes it.
#pragma once

#include "coordinator/build/pass.hpp"
#include "coordinator/project/resolver.hpp"

namespace kiln::build {

// The usual reason for a run, which records leave out.
constexpr std::string_view first_build_reason = "it had not been built";

void compute_action(Pass& pass, graph::Evaluation& evaluation, const project::Derivation& derivation);

}  // namespace kiln::build
