// The JSON that --report writes.
#pragma once

#include "coordinator/build/summary.hpp"

namespace kiln::cli {

std::string format_report(const build::Summary& summary);

}  // namespace kiln::cli
