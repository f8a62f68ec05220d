// What each of kiln's commands does, once its options are parsed. Each returns the exit status.
#pragma once

#include "coordinator/build/layout.hpp"

#include <optional>
#include <string>
#include <vector>

namespace kiln::cli {

struct Options {
    build::Locations locations;
    std::vector<std::string> names;
    std::vector<std::string> platforms;
    std::optional<std::string> report_file;
    bool checks = false;

    bool is_reverse = false;
    bool is_recursive = false;
    std::string format = "text";
    std::optional<std::string> max_size;

    // These two are normalized, and throw a UsageError. A folder output's name keeps its slash.
    std::vector<std::string> targets() const;
    std::string single_name() const;
};

// Those that build.
int build_command(const Options& options);
int get_command(const Options& options);
int shell_command(const Options& options);

int why_command(const Options& options);
int log_command(const Options& options);
int deps_command(const Options& options);
int cache_stats_command(const Options& options);
int cache_gc_command(const Options& options);
int cache_verify_command(const Options& options);
int cache_forget_command(const Options& options);
int clean_command(const Options& options);
int keygen_command(const std::string& folder);

}  // namespace kiln::cli
