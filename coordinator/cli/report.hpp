// The JSON of --report.
#pragma once

#include "coordinator/build/summary.hpp"

namespace kiln::cli {

// Empties the file. Throws a UsageError that calls it `what`.
File open_for_results(const std::string& path, std::string_view what);

// Does nothing without a path.
class ReportFile {
public:
    // Throws a UsageError now, so that a bad path costs no build.
    explicit ReportFile(const std::optional<std::string>& path);

    void write(const build::Summary& summary) const;
    // For a build that did not reach its end, so that an old report cannot pass for its own.
    void write_failure(const std::string& reason) const;

private:
    File file_;
};

}  // namespace kiln::cli
