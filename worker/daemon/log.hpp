// The worker's log: one JSON object a line, on standard error.
#pragma once

#include "common/wire.hpp"

#include <initializer_list>
#include <string_view>
#include <variant>

namespace kiln::worker {

using LogField = std::pair<std::string_view, std::variant<std::string_view, std::uint64_t>>;

void log(wire::Level level, std::string_view event, std::initializer_list<LogField> fields = {});

}  // namespace kiln::worker
