// The forms in which `kiln deps` prints.
#pragma once

#include "coordinator/build/dependencies.hpp"

namespace kiln::cli {

// `format` is "text", "json" or "dot".
std::string format_dependencies(std::string_view format, const build::DependencyQuestion& question,
                                std::string_view platform, std::span<const build::Dependency> dependencies);

}  // namespace kiln::cli
