// Reads and checks one [[rule]] of a project file.
#pragma once

#include "coordinator/project/toml_fields.hpp"

namespace kiln::project {

// Adds the rule to each platform that it is for. The project's platforms and pools must be complete.
void read_rule(const toml::node& table, Project& project);

}  // namespace kiln::project
