// Which farm and caches a build uses. Nothing here can affect its results.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace kiln::project {

// From the project file, the user's own file or the command line. Paths are absolute.
struct Preferences {
    std::optional<std::vector<std::string>> workers;
    std::optional<std::string> worker_file;
    std::optional<std::string> key_file;
    std::optional<std::string> priority;
    std::optional<unsigned> seconds_to_wait;
    std::optional<unsigned> cpu_level;
    std::optional<std::vector<std::string>> labels;
    std::optional<unsigned> local_slots;

    std::optional<bool> uses_cache;
    std::optional<std::string> local_cache;
    std::optional<std::uint64_t> local_cache_size;
    std::optional<std::string> shared_cache;  // A folder or a URL; empty for none
    std::optional<bool> writes_shared_cache;
    std::optional<std::string> certificates;
    std::optional<std::string> s3_endpoint;
    std::optional<std::string> s3_region;

    void override_with(const Preferences& other);
    bool operator==(const Preferences&) const = default;
};

bool is_url(std::string_view location);

// The defaults, overridden by the project's, the user's file and the command line's in turn.
// Throws a UsageError.
Preferences settle_preferences(const Preferences& of_project, const Preferences& of_command);

}  // namespace kiln::project
