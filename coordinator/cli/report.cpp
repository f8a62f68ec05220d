#include "coordinator/cli/report.hpp"

#include "common/text.hpp"

#include <fcntl.h>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

namespace kiln::cli {

namespace {

// Text goes through `printable`, since a file's name need not be UTF-8 and JSON must be.
std::string format_report(const build::Summary& summary) {
    namespace json = boost::json;
    json::array failures;
    for (const build::Summary::Problem& problem : summary.problems) {
        json::array chain;
        for (const std::string& name : problem.chain) chain.emplace_back(printable(name));
        failures.push_back(json::object{{"name", printable(problem.name)},
                                        {"platform", problem.platform},
                                        {"message", printable(problem.message)},
                                        {"pulled_in_by", std::move(chain)}});
    }
    const build::Summary::Counts& counts = summary.actions;
    const json::object actions = {{"ran", counts.ran},       {"remote", counts.remote},
                                  {"cached", counts.cached}, {"up_to_date", counts.up_to_date},
                                  {"failed", counts.failed}, {"skipped", counts.skipped}};
    return json::serialize(
               json::object{{"ok", summary.ok()}, {"actions", actions}, {"failures", std::move(failures)}}) +
           '\n';
}

}  // namespace

File open_for_results(const std::string& path, std::string_view what) {
    File file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666), path);
    if (!file)
        throw UsageError("{}: cannot write the {}: {}", path, what, std::generic_category().message(errno));
    return file;
}

ReportFile::ReportFile(const std::optional<std::string>& path) {
    if (path) file_ = open_for_results(*path, "report");
}

void ReportFile::write(const build::Summary& summary) const {
    if (!file_) return;
    // A build that this one waited for may have written it meanwhile.
    if (file_.status().type == FileStatus::Type::file && file_.status().size > 0) file_.truncate(0);
    file_.write(format_report(summary));
}

void ReportFile::write_failure(const std::string& reason) const {
    write({.problems = {{.message = reason}}});
}

}  // namespace kiln::cli
