// Turns preferences into the farm and the slots that a command uses.
#pragma once

#include "coordinator/execute/slots.hpp"

namespace kiln::execute {

// Nothing if they name no worker. Throws a UsageError.
std::optional<FarmOptions> farm_options(const project::Preferences& preferences, const Warn& warn);

// `preferences` are the settled ones. `scratch` is the folder for sandboxes. Throws a UsageError.
SlotOptions slot_options(const project::Preferences& preferences, const project::Preferences& of_command,
                         const std::string& root, const std::string& scratch, const Warn& warn);

}  // namespace kiln::execute
