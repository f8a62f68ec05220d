#include "coordinator/project/glob.hpp"
#include "coordinator/service/page/api.hpp"

#include <boost/json/parse.hpp>

namespace kiln::service::page {
namespace {

using Part = BuildLog::Part;

constexpr std::size_t ended_in_status = 8;

std::vector<std::string> texts_in(const json::key_value_pair& field) {
    const json::array* list = field.value().if_array();
    if (list == nullptr || !std::ranges::all_of(*list, &json::value::is_string))
        throw Refusal(400, fmt::format("`{}` must be a list of texts", std::string_view(field.key())));
    std::vector<std::string> texts;
    for (const json::value& text : *list) texts.push_back(unescaped(text.as_string()));
    return texts;
}

std::string normalized_target(const std::string& text) {
    try {
        std::string target = project::Glob::normalize(text);
        if (text.empty()) throw Error("a target cannot be empty");
        return target.empty() ? "**" : target;
    } catch (const Error& error) {
        throw Refusal(400, error.what());
    }
}

// Where the error named no file: the asset's source, or else that of the asset that refers to it.
void add_file(json::object& problem, const project::Project& project, Survey& survey) {
    const auto platform = std::ranges::find(project.platforms, unescaped(problem["platform"].as_string()),
                                            &project::Platform::name);
    if (platform == project.platforms.end() || problem["file"] != "") return;
    std::string file = survey.source_of(*platform, unescaped(problem["name"].as_string()));
    if (const json::array& users = problem["wanted_by"].as_array(); file.empty() && !users.empty())
        file = survey.source_of(*platform, unescaped(users.front().as_string()));
    problem["file"] = escaped(file);
}

void add_files(Api& api, json::array& problems) {
    if (problems.empty()) return;
    std::shared_ptr<const Catalogue::Outline> outline;
    try {
        outline = api.catalogue.outline();
    } catch (const UsageError&) {
        return;  // A past build can be read while kiln.toml is bad.
    }
    Survey survey(outline->sources, {});
    for (json::value& problem : problems) add_file(problem.as_object(), outline->project, survey);
}

void answer_with_build(Api& api, const Call& call, std::uint64_t id) {
    json::object build = api.builds->read(id, Part::summary);
    json::object details = api.builds->read(id, Part::details);
    const json::array& all = details.at("problems").as_array();
    const std::span asked = call.slice().of(std::span(all.data(), all.size()));
    json::array problems(asked.begin(), asked.end());
    add_files(api, problems);
    build["problems_kept"] = all.size();
    build["problems"] = std::move(problems);
    build["messages"] = std::move(details["messages"]);
    call.answer(build);
}

void answer_with_build_when_asked(Api& api, const SharedCall& call, std::uint64_t id, bool waits) {
    if (!waits) return answer_with_build(api, *call, id);
    api.builds->await_end(id, call, [&api, call, id] {
        api.later(call, [&api, call, id] { answer_with_build(api, *call, id); });
    });
}

}  // namespace

void get_status(Api& api, const SharedCall& call) {
    api.builds->await_change(call->number("after", 0), call, [&api, call] {
        api.later(call, [&api, call] {
            const std::uint64_t version = api.builds->version();
            const std::uint64_t ended = api.builds->activity().ended;
            call->answer(
                {{"version", version}, {"ended", ended}, {"builds", api.builds->summaries(ended_in_status)}});
        });
    });
}

void get_builds(Api& api, const SharedCall& call) {
    call->answer({{"builds", api.builds->summaries(std::numeric_limits<std::size_t>::max())}});
}

void get_build(Api& api, const SharedCall& call) {
    answer_with_build_when_asked(api, call, call->number("id", 0), call->number("wait", 0) != 0);
}

void get_timeline(Api& api, const SharedCall& call) {
    call->answer(api.builds->read(call->number("id", 0), Part::timeline));
}

void post_build(Api& api, const SharedCall& call) {
    boost::system::error_code error;
    const json::value body = json::parse(call->request().body.empty() ? "{}" : call->request().body, error);
    if (!body.is_object()) throw Refusal(400, "the body must be a JSON object");
    BuildOrder order;
    for (const json::key_value_pair& field : body.as_object()) {
        if (field.key() != "targets" && field.key() != "platforms")
            throw Refusal(400, "the body can have only `targets` and `platforms`");
        (field.key() == "targets" ? order.targets : order.platforms) = texts_in(field);
    }
    std::ranges::transform(order.targets, order.targets.begin(), normalized_target);
    const bool waits = call->number("wait", 0) != 0;
    const std::uint64_t id = api.builds->adopt(order);
    api.service.build(std::move(order));
    answer_with_build_when_asked(api, call, id, waits);
}

void post_cancel(Api& api, const SharedCall& call) {
    api.builds->cancel(call->number("id", 0));
    answer_with_build_when_asked(api, call, call->number("id", 0), true);
}

}  // namespace kiln::service::page
