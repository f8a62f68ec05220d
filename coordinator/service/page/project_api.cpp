#include "common/name.hpp"
#include "common/text.hpp"
#include "coordinator/execute/farm_options.hpp"
#include "coordinator/execute/worker_inquiry.hpp"
#include "coordinator/service/page/api.hpp"

#include <boost/json/parse.hpp>

namespace kiln::service::page {
namespace {

constexpr std::chrono::seconds farm_patience(2);

// Adds each output's state, and its size if it has one.
void add_states(const build::Workspace& workspace, const std::string& platform_name, json::array& assets) {
    const build::Nodes& nodes = workspace.nodes;
    const project::Platform& platform = platform_named(workspace.project, platform_name);
    for (json::value& item : assets) {
        json::object& asset = item.as_object();
        const std::string key = join_path(platform.name, unescaped(asset["name"].as_string()));
        if (const auto node = nodes.find(build::Kind::name, key);
            node && nodes.has(*node, build::flag::derived)) {
            asset["state"] = "built";
            asset["size"] = nodes.value(*node)->size();
        }
        if (const auto node = nodes.find(build::Kind::failure, key); node && nodes.value(*node) != nullptr)
            asset["state"] = "failed";
    }
}

std::vector<execute::WorkerReport> ask_workers(const execute::Roster::Listing& listing,
                                               const ClientKey& key) {
    std::list<execute::WorkerInquiry> inquiries;
    for (const auto& [address, name] : listing.workers) inquiries.emplace_back(name).ask(address, key);
    const auto deadline = std::chrono::steady_clock::now() + farm_patience;
    std::vector<execute::WorkerReport> reports;
    for (execute::WorkerInquiry& inquiry : inquiries) reports.push_back(inquiry.report(deadline));
    return reports;
}

}  // namespace

void get_project(Api& api, const SharedCall& call) {
    const auto outline = api.catalogue.outline();
    json::array platforms;
    for (const project::Platform& platform : outline->project.platforms)
        platforms.emplace_back(escaped(platform.name));
    call->answer({{"name", escaped(leaf_of(api.service.root()))},
                  {"root", escaped(api.service.root())},
                  {"platforms", std::move(platforms)},
                  {"targets", escaped_list(outline->project.targets)},
                  {"editor_url", printable(api.editor_url)},
                  {"version", KILN_VERSION}});
}

void get_assets(Api& api, const SharedCall& call) {
    const std::size_t kind = call->choice(
        "kind", {"all", kind_names[0], kind_names[1], kind_names[2], kind_names[3], kind_names[4]});
    const Slice slice = call->slice();
    const BuildLog::Activity activity = api.builds->activity();
    const Catalogue::Names names = api.catalogue.names(call->text("platform"), activity.ended);
    const NameList::Found found =
        names.list->search(call->text("q"), kind == 0 ? ~0U : 1U << (kind - 1), slice);

    json::array assets;
    for (const NameList::Match& match : found.matches) {
        json::array kinds;
        for (std::size_t bit = 0; bit < kind_names.size(); ++bit) {
            if ((match.kinds >> bit & 1) != 0) kinds.emplace_back(kind_names[bit]);
        }
        assets.push_back(json::object{{"name", escaped(match.name)}, {"kinds", std::move(kinds)}});
    }
    // Typing in a search box must not keep setting a build aside.
    if (!activity.is_building && !assets.empty())
        api.service.visit([&](const build::Workspace& workspace) {
            add_states(workspace, call->text("platform"), assets);
        });
    json::object counts;
    for (std::size_t bit = 0; bit < kind_names.size(); ++bit) counts[kind_names[bit]] = found.by_kind[bit];
    call->answer({{"total", found.total},
                  {"counts", std::move(counts)},
                  {"stale", names.is_stale},
                  {"assets", std::move(assets)}});
}

void get_farm(Api& api, const SharedCall& call) {
    std::vector<std::string> problems;
    std::optional<execute::FarmOptions> farm =
        execute::farm_options(api.catalogue.outline()->preferences,
                              [&](const std::string& warning) { problems.push_back(warning); });
    std::vector<execute::WorkerReport> reports;
    if (farm) {
        const execute::Roster::Listing listing = farm->roster.read(farm_patience);
        std::ranges::copy(listing.problems, std::back_inserter(problems));
        reports = ask_workers(listing, farm->introduction.key);
    }
    json::object answer = json::parse(execute::format_farm_json(reports)).as_object();
    answer["configured"] = farm.has_value();
    answer["problems"] = escaped_list(problems);
    call->answer(answer);
}

}  // namespace kiln::service::page
