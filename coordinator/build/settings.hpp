// Checks a rule's settings against what its processor declares, and fills in the defaults.
#pragma once

#include "coordinator/project/project.hpp"

namespace kiln::build {

// In the processor's order. A text that needs an unbound placeholder is checked only for its type.
// Throws a UsageError with the file and line.
std::vector<wire::SettingT> resolve_settings(const wire::ProcessorT& processor, const project::Rule& rule,
                                             const project::Bindings& bindings);

}  // namespace kiln::build
