// Writes a trace in the Trace Event Format, which Perfetto opens.
#pragma once

#include "common/file.hpp"
#include "coordinator/trace/trace.hpp"

namespace kiln::trace {

void write_trace(const File& file, std::vector<Event> events);

}  // namespace kiln::trace
