// What each of kiln's commands does, once its options are parsed. Each returns the exit status.
#pragma once

#include "coordinator/build/layout.hpp"
#include "coordinator/project/project.hpp"

#include <optional>
#include <string>
#include <vector>

namespace kiln::cli {

struct Options {
    build::Locations locations;
    std::vector<std::string> names;
    std::vector<std::string> platforms;
    std::optional<std::string> report_file;
    std::optional<std::string> trace_file;
    bool checks = false;
    bool watches = false;

    std::optional<std::string> page_address;
    std::optional<std::string> editor_url;
    std::optional<std::string> engine_address;
    std::string engine_key_file;
    std::size_t max_watches = SIZE_MAX;

    bool is_reverse = false;
    bool is_recursive = false;
    std::string format = "text";
    std::optional<std::string> max_size;
    bool is_json = false;
    bool is_once = false;

    std::string file;
    std::optional<std::string> entry;
    std::optional<std::string> schema;
    bool verifies = false;
    bool extracts = false;
    bool only_prints = false;

    std::string key_folder;
    std::optional<std::string> added_key;
    std::optional<std::string> revoked_key;

    // These two are normalized, and throw a UsageError. A folder output's name keeps its slash.
    std::vector<std::string> targets() const;
    std::string single_name() const;
    // For commands that need no project, but go by its settings if there is one.
    std::optional<project::Project> project_if_any() const;
    project::Preferences settled_preferences() const;
};

// Those that build.
int build_command(const Options& options);
int get_command(const Options& options);
int serve_command(const Options& options);
int shell_command(const Options& options);

int why_command(const Options& options);
int log_command(const Options& options);
int deps_command(const Options& options);
int cache_stats_command(const Options& options);
int cache_gc_command(const Options& options);
int cache_verify_command(const Options& options);
int cache_forget_command(const Options& options);
int db_command(const Options& options);
int init_command(const Options& options);
int inspect_command(const Options& options);
int processors_command(const Options& options);
int clean_command(const Options& options);
int keygen_command(const Options& options);
int farm_command(const Options& options);

}  // namespace kiln::cli
