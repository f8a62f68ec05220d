// Reads [farm] and [cache], which a project file and a user's own file both have.
#pragma once

#include "coordinator/project/toml_fields.hpp"

namespace kiln::project {

// Relative paths start at `folder`.
Preferences read_preferences(const Fields& file, const std::string& folder);

}  // namespace kiln::project
