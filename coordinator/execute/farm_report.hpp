// What `kiln farm` and the page say of workers.
#pragma once

#include "common/wire.hpp"

#include <optional>
#include <span>

namespace kiln::execute {

struct WorkerReport {
    std::string name;
    std::optional<wire::WorkerStatusT> status;
    std::string problem;  // If there is no status
};

// A table of workers, and one of the builds that use them.
std::string format_farm_tables(std::span<const WorkerReport> workers);
std::string format_farm_json(std::span<const WorkerReport> workers);

}  // namespace kiln::execute
