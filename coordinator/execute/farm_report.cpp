#include "coordinator/execute/farm_report.hpp"

#include "common/text.hpp"

#include <fmt/format.h>
#include <boost/json/serialize.hpp>

#include <algorithm>
#include <map>

namespace kiln::execute {
namespace {

namespace json = boost::json;
using Row = std::vector<std::string>;

// The last column is as wide as it likes.
std::string aligned(std::vector<Row> rows) {
    std::vector<std::size_t> widths(rows.front().size());
    for (Row& row : rows) {
        for (std::size_t i = 0; i < row.size(); ++i) {
            row[i] = printable(row[i]);
            std::ranges::replace(row[i], '\n', ' ');
            widths[i] = std::max(widths[i], row[i].size());
        }
    }
    std::string text;
    for (const Row& row : rows) {
        for (std::size_t i = 0; i < row.size(); ++i) text += fmt::format("{:{}}", row[i], widths[i] + 2);
        text.resize(text.find_last_not_of(' ') + 1);
        text += '\n';
    }
    return text;
}

json::object to_json(const wire::WorkerStatusT& status) {
    json::array builds;
    for (const wire::BuildStatusT& build : status.builds) {
        builds.push_back(json::object{{"key", printable(build.key)},
                                      {"user", printable(build.user)},
                                      {"project", printable(build.project)},
                                      {"priority", EnumNamePriority(build.priority)},
                                      {"busy_slots", build.busy_slots},
                                      {"waiting", build.waiting}});
    }
    json::array labels;
    for (const std::string& label : status.labels) labels.emplace_back(printable(label));
    return {{"version", printable(status.version)},
            {"slots", status.slots},
            {"busy_slots", status.busy_slots},
            {"labels", std::move(labels)},
            {"why_idle", printable(status.why_idle)},
            {"why_no_tools", printable(status.no_tools)},
            {"store_bytes", status.store_bytes},
            {"available_memory_bytes", status.available_memory},
            {"builds", std::move(builds)}};
}

}  // namespace

std::string format_farm_tables(std::span<const WorkerReport> workers) {
    std::vector<Row> machines = {{"WORKER", "BUSY", "MEMORY FREE", "STORE", "LABELS", "WHY IDLE"}};
    std::map<Row, std::pair<std::uint64_t, std::uint64_t>> uses;
    std::uint64_t slots = 0;
    std::uint64_t busy = 0;
    std::size_t silent = 0;
    for (const auto& [name, status, problem] : workers) {
        if (!status) {
            machines.insert(machines.begin() + static_cast<std::ptrdiff_t>(++silent),
                            {name, "-", "-", "-", "", problem});
            continue;
        }
        slots += status->slots;
        busy += status->busy_slots;
        machines.push_back({name, fmt::format("{}/{}", status->busy_slots, status->slots),
                            format_size(status->available_memory), format_size(status->store_bytes),
                            fmt::format("{}", fmt::join(status->labels, ",")),
                            (status->no_tools.empty() ? "" : "(runs no tools) ") + status->why_idle});
        for (const wire::BuildStatusT& build : status->builds) {
            auto& [used, waiting] =
                uses[{build.user, build.project, build.key, EnumNamePriority(build.priority)}];
            used += build.busy_slots;
            waiting += build.waiting;
        }
    }
    std::vector<Row> builds = {{"USER", "PROJECT", "KEY", "PRIORITY", "SLOTS", "WAITING"}};
    for (const auto& [who, use] : uses) {
        Row& row = builds.emplace_back(who);
        row.insert(row.end(), {std::to_string(use.first), std::to_string(use.second)});
    }
    // Builds and silent workers first, since a large farm's workers run off the screen.
    return fmt::format("{} of {} slots busy; {} of {} workers answer\n\n{}{}", busy, slots,
                       workers.size() - silent, workers.size(),
                       uses.empty() ? "" : aligned(std::move(builds)) + '\n', aligned(std::move(machines)));
}

std::string format_farm_json(std::span<const WorkerReport> workers) {
    json::array entries;
    for (const auto& [name, status, problem] : workers) {
        json::object entry = status ? to_json(*status) : json::object{{"problem", printable(problem)}};
        entry["worker"] = printable(name);
        entries.push_back(std::move(entry));
    }
    return serialize(json::object{{"workers", std::move(entries)}}) + '\n';
}

}  // namespace kiln::execute
