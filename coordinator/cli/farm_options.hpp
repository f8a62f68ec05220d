// Turns preferences into the farm that a command uses.
#pragma once

#include "coordinator/execute/farm.hpp"

namespace kiln::cli {

// Nothing if they name no worker. Throws a UsageError.
std::optional<execute::FarmOptions> farm_options(const project::Preferences& preferences,
                                                 const execute::Warn& warn);

}  // namespace kiln::cli
