#include "common/name.hpp"
#include "common/text.hpp"
#include "coordinator/build/dependencies.hpp"
#include "coordinator/build/history.hpp"
#include "coordinator/build/settings.hpp"
#include "coordinator/service/page/api.hpp"

namespace kiln::service::page {
namespace {

using build::Kind;
using build::NodeId;
using build::view_of;

constexpr std::size_t max_log_lines = 500;
constexpr std::size_t max_line_size = 1 << 16;

// The name that a call is about, as the workspace has it.
struct Subject {
    Subject(const build::Workspace& opened, const Call& call)
        : workspace(opened),
          name(call.name()),
          platform(platform_named(opened.project, call.text("platform"))) {}

    std::optional<project::Derivation> derivation() {
        project::Resolver resolver(platform, survey);
        std::optional<project::Derivation> action = resolver.derivation(name);
        return action ? action : resolver.owner(name);
    }

    std::optional<NodeId> last_success(const std::string& first_output) const {
        const std::optional<NodeId> node = nodes.find(Kind::name, join_path(platform.name, first_output));
        return node && nodes.has(*node, build::flag::action) ? node : std::nullopt;
    }

    const build::Workspace& workspace;
    const std::string name;
    const project::Platform& platform;
    const build::Nodes& nodes = workspace.nodes;
    Survey survey{workspace.sources, [this](const std::string& first_output) {
                      const std::optional<NodeId> action = last_success(first_output);
                      return action ? file_names_of(nodes, *action) : std::vector<std::string>();
                  }};
};

// The answer is made in the visit and sent after it.
void answer_about(Api& api, const Call& call, const std::function<json::object(Subject&)>& describe) {
    json::object answer;
    api.service.visit([&](const build::Workspace& workspace) {
        Subject subject(workspace, call);
        answer = describe(subject);
    });
    call.answer(answer);
}

// Nothing until a build has loaded its plugin.
std::optional<wire::ProcessorT> find_processor(const Subject& subject, const std::string& name) {
    std::vector<std::string> paths;
    paths.reserve(subject.workspace.project.plugins.size() + 1);
    for (const project::Placed& plugin : subject.workspace.project.plugins)
        paths.push_back(plugin.text.starts_with('/')
                            ? plugin.text
                            : join_path(subject.workspace.project.root, plugin.text));
    paths.push_back(build::built_in_plugins()[name]);
    for (const std::string& path : paths) {
        const std::optional<NodeId> node = subject.nodes.find(Kind::plugin, path);
        const build::stored::Value* value = node ? subject.nodes.value(*node) : nullptr;
        if (value == nullptr || value->plugin() == nullptr) continue;
        wire::PluginT plugin;
        value->plugin()->UnPackTo(&plugin);
        const auto found = std::ranges::find(plugin.processors, name, &wire::ProcessorT::name);
        if (found != plugin.processors.end()) return *found;
    }
    return std::nullopt;
}

json::value value_of(const wire::SettingT& setting) {
    switch (setting.type) {
        case wire::SettingType::boolean: return setting.integer != 0;
        case wire::SettingType::integer: return setting.integer;
        case wire::SettingType::real: return setting.real;
        case wire::SettingType::text:
            return json::string(setting.texts.empty() ? "" : escaped(setting.texts.front()));
        default: return escaped_list(setting.texts);
    }
}

json::object describe_rule(const Subject& subject, const project::Derivation& action) {
    const project::Rule& rule = *action.rule;
    const std::string processor = rule.processor.expand(action.bindings);
    json::array settings;
    if (const std::optional<wire::ProcessorT> declared = find_processor(subject, processor)) {
        for (const wire::SettingT& setting : build::resolve_settings(*declared, rule, action.bindings)) {
            const wire::SettingT& usual = declared->settings[settings.size()];
            settings.push_back(json::object{{"name", escaped(setting.name)},
                                            {"value", value_of(setting)},
                                            {"default", value_of(usual)},
                                            {"help", printable(usual.help)}});
        }
    }
    project::Bindings bindings = action.bindings;
    bindings.insert(bindings.end(), {action.input, action.output(0), "{needs}", "{closure}"});
    json::array command;
    for (const project::Pattern& word : rule.command) command.emplace_back(escaped(word.expand(bindings)));
    return {{"place", escaped(rule.place)},
            {"processor", escaped(processor)},
            {"command", std::move(command)},
            {"input", escaped(action.input)},
            {"outputs", escaped_list(action.outputs())},
            {"is_pack", rule.closure && rule.closure->is_pack},
            {"settings", std::move(settings)}};
}

json::object describe_run(const build::stored::Action& run) {
    const std::vector<wire::LogLineT> lines = build::log_of(run);
    json::array log;
    for (const wire::LogLineT& line : std::span(lines).last(std::min(lines.size(), max_log_lines))) {
        const std::size_t cut = line.message.size() - std::min(line.message.size(), max_line_size);
        log.push_back(json::object{{"level", wire::EnumNameLevel(line.level)},
                                   {"file", escaped(line.file)},
                                   {"line", line.line},
                                   {"message", printable(line.message.substr(cut))}});
    }
    return {
        {"finished_ms", run.finished_at() * 1000},    {"duration_us", run.microseconds()},
        {"worker", printable(view_of(run.worker()))}, {"reused_from", printable(view_of(run.reused_from()))},
        {"reason", printable(view_of(run.reason()))}, {"log", std::move(log)}};
}

json::object describe_asset(Subject& subject) {
    const build::Workspace& workspace = subject.workspace;
    const project::Platform& platform = subject.platform;
    const std::string& name = subject.name;
    json::object asset{{"name", escaped(name)}, {"platform", escaped(platform.name)}};
    asset["source"] = escaped(subject.survey.source_of(platform, name));
    const std::optional<project::Derivation> action = subject.derivation();
    if (!action) {
        const auto status = subject.survey.is_source(name) ? workspace.sources.status(name) : std::nullopt;
        asset["state"] = status ? "source" : "absent";
        if (status) asset["size"] = status->size;
        if (!status)
            asset["explanation"] =
                printable(project::Resolver(platform, subject.survey).explain_absence(name).explanation);
        return asset;
    }
    asset["rule"] = describe_rule(subject, *action);
    const std::optional<NodeId> success = subject.last_success(action->output(0));
    const build::stored::Action* failure = build::find_failure(workspace, platform, action->output(0));
    asset["state"] = failure != nullptr ? "failed" : success ? "built" : "unbuilt";
    if (failure != nullptr) {
        asset["run"] = describe_run(*failure);
    } else if (success) {
        asset["run"] = describe_run(*subject.nodes.action(*success));
    }
    return asset;
}

struct Neighbour {
    NodeId node;
    std::string_view role;
};

std::vector<Neighbour> uses_of(Subject& subject) {
    std::vector<Neighbour> uses;
    const std::optional<project::Derivation> action = subject.derivation();
    if (!action) return uses;
    if (const auto success = subject.last_success(action->output(0))) {
        build::for_each_dependency(subject.nodes, subject.platform, *success,
                                   [&](NodeId node, std::string_view role) {
                                       if (role != "tool") uses.push_back({node, role});
                                   });
    }
    return uses;
}

// build::find_dependencies compares names at every edge of the graph. This compares numbers to find the few
// actions that are worth asking, since a running build waits meanwhile.
std::vector<Neighbour> users_of(const Subject& subject) {
    const build::Nodes& nodes = subject.nodes;
    const std::uint32_t count = subject.workspace.store.size();
    const std::optional<NodeId> source = nodes.find(Kind::source, subject.name);
    const std::optional<NodeId> named =
        nodes.find(Kind::name, join_path(subject.platform.name, subject.name));
    std::vector<bool> leads_there(count);
    for (const std::optional<NodeId>& node : {source, named}) {
        if (node) leads_there[index_of(*node)] = true;
    }
    const auto has_lead = [&](NodeId node) {
        return std::ranges::any_of(nodes.view(node).edges(), [&](graph::Edge edge) {
            return index_of(edge.node()) < count && leads_there[index_of(edge.node())];
        });
    };
    std::vector<NodeId> actions;
    for (std::uint32_t number = 0; number < count; ++number) {
        const NodeId node{number};
        const Kind kind = nodes.kind(node);
        if (kind == Kind::contents || kind == Kind::closure) leads_there[number] = has_lead(node);
        if (nodes.has(node, build::flag::action)) actions.push_back(node);
    }
    std::vector<Neighbour> users;
    for (const NodeId action : actions) {
        if (!has_lead(action) || nodes.platform(action) != subject.platform.name) continue;
        build::for_each_dependency(nodes, subject.platform, action, [&](NodeId node, std::string_view role) {
            if (node == source || node == named) users.push_back({action, role});
        });
    }
    return users;
}

json::object describe_neighbours(const Subject& subject, std::vector<Neighbour> neighbours, Slice slice) {
    const build::Nodes& nodes = subject.nodes;
    // What is both read and referred to is listed once, as read.
    std::ranges::sort(neighbours, {},
                      [](const Neighbour& one) { return std::pair(one.node, one.role == "runtime"); });
    neighbours.erase(std::ranges::unique(neighbours, {}, &Neighbour::node).begin(), neighbours.end());
    // Files first: names that were only looked for can be many, and matter least.
    std::vector<std::tuple<bool, std::string_view, const Neighbour*>> ordered;
    ordered.reserve(neighbours.size());
    for (const Neighbour& one : neighbours) {
        const std::string_view type =
            nodes.has(one.node, build::flag::derived) ? "output" : build::type_of(nodes, one.node);
        ordered.emplace_back(type != "output" && type != "source" && one.role == "dynamic",
                             nodes.text(one.node), &one);
    }
    json::array items;
    for (const auto& [is_minor, text, one] : slice.of_sorted(ordered, std::identity())) {
        items.push_back(json::object{{"name", escaped(nodes.label(one->node))},
                                     {"role", one->role},
                                     {"type", build::type_of(nodes, one->node)}});
    }
    return {{"total", neighbours.size()}, {"items", std::move(items)}};
}

}  // namespace

void get_asset(Api& api, const SharedCall& call) {
    answer_about(api, *call, describe_asset);
}

void get_dependencies(Api& api, const SharedCall& call) {
    const bool is_reverse = call->choice("direction", {"uses", "users"}) == 1;
    answer_about(api, *call, [&](Subject& subject) {
        return describe_neighbours(subject, is_reverse ? users_of(subject) : uses_of(subject), call->slice());
    });
}

void get_why(Api& api, const SharedCall& call) {
    const std::string platform =
        platform_named(api.catalogue.outline()->project, call->text("platform")).name;
    call->answer({{"text", printable(api.service.explain(call->name(), {platform}, {}).front().text)}});
}

// No other source is served, since a project's folder may hold keys.
void get_input(Api& api, const SharedCall& call) {
    std::shared_ptr<const File> file;
    api.service.visit([&](const build::Workspace& workspace) {
        Subject subject(workspace, *call);
        const std::optional<project::Derivation> action = subject.derivation();
        const std::string extension = action ? fold_case(extension_of(action->input)) : "";
        if (!action || (extension != ".png" && extension != ".jpg" && extension != ".jpeg") ||
            !subject.survey.is_source(action->input))
            throw Refusal(404, "this is not cooked from a PNG or JPEG source");
        file = std::make_shared<File>(File::open(workspace.sources.path_of(action->input)));
    });
    call->send(download_of(std::move(file)));
}

}  // namespace kiln::service::page
