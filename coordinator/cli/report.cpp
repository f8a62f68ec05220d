#include "coordinator/cli/report.hpp"

#include "common/text.hpp"

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

namespace kiln::cli {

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

}  // namespace kiln::cli
