// Puts an action's result in the cache, in the background, from its node and its published files.
#pragma once

#include "coordinator/build/planned_action.hpp"

namespace kiln::build {

// For a node that has just succeeded. `source` is the tier that the result came from, if any. A fresh result
// replaces what a tier has, which may be damaged; any other is only added where it is missing.
enum class Freshness { just_run, restored, kept };
void offer_to_cache(Pass& pass, const PlannedAction& action, Freshness freshness,
                    const cache::Tier* source = nullptr);

}  // namespace kiln::build
