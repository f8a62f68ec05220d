// `kiln build` and `kiln get` by way of a service.
#pragma once

#include "coordinator/cli/commands.hpp"
#include "coordinator/cli/report.hpp"

namespace kiln::cli {

// The exit status, or nothing if the command is to go on alone. `output` is given for `get`, and is left
// closed if the name is a folder.
std::optional<int> build_through_service(const Options& options, const ReportFile& report, File* output);

// `kiln build --watch`: through a service if there is one, and otherwise as its own. Ends only with the
// process.
[[noreturn]] void build_after_each_change(const Options& options, const ReportFile& report);

}  // namespace kiln::cli
