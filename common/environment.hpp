// Environment variables: the user's, and the fixed ones that processors see wherever they run.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace kiln {

// As this process was started.
std::optional<std::string> user_variable(std::string_view name);
char** user_environment();

// From here on, getenv finds only LANG=C.UTF-8 and TZ=UTC. Call before any thread starts.
void use_fixed_environment();

}  // namespace kiln
