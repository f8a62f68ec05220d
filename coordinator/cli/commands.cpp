#include "coordinator/cli/commands.hpp"

#include "common/machine.hpp"
#include "common/name.hpp"
#include "common/text.hpp"
#include "common/transport/keys.hpp"
#include "coordinator/build/database.hpp"
#include "coordinator/build/history.hpp"
#include "coordinator/build/why.hpp"
#include "coordinator/cli/console.hpp"
#include "coordinator/cli/dependency_formats.hpp"
#include "coordinator/service/command_client.hpp"

#include <algorithm>

namespace kiln::cli {
namespace {

using Use = build::Layout::Use;

std::string normalized_target(const std::string& text) {
    if (text.empty()) throw UsageError("a target cannot be empty");
    try {
        const std::string target = project::Glob::normalize(text);
        return target.empty() ? "**" : target;
    } catch (const Error& error) {
        throw UsageError("{}", error.what());
    }
}

}  // namespace

std::vector<std::string> Options::targets() const {
    std::vector<std::string> targets;
    std::ranges::transform(names, std::back_inserter(targets), normalized_target);
    return targets;
}

std::string Options::single_name() const {
    const std::string& text = names.front();
    const std::string name = normalized_target(text.ends_with('/') ? text.substr(0, text.size() - 1) : text);
    if (project::Glob::is_glob(name)) throw UsageError("'{}' is a glob; this command takes one name", text);
    return text.ends_with('/') ? name + '/' : name;
}

std::optional<project::Project> Options::project_if_any() const {
    std::string root;
    try {
        root = project::find_project_root(locations.project);
    } catch (const UsageError&) {
        if (locations.project) throw;
        return std::nullopt;
    }
    return project::load_project(root);
}

project::Preferences Options::settled_preferences() const {
    const std::optional<project::Project> project = project_if_any();
    return project::settle_preferences(project ? project->preferences : project::Preferences(),
                                       locations.preferences);
}

int why_command(const Options& options) {
    const std::string name = options.single_name();
    if (const auto explanation =
            service::explanation_from_service(options.locations, name, options.platforms)) {
        fmt::print("{}", printable(explanation->text));
        return explanation->is_known ? 0 : 1;
    }
    Console console;
    build::Workspace workspace(options.locations, Use::read, console);
    cache::Cache cache(workspace.preferences, workspace.preferences.local_slots.value_or(core_count()),
                       [&](const std::string& message) { console.warn(message); });
    int status = 0;
    for (const build::Explanation& explanation :
         build::explain(workspace, cache, workspace.choose_platforms(options.platforms), name)) {
        fmt::print("{}", printable(explanation.text));
        if (!explanation.is_known) status = 1;
    }
    return status;
}

int log_command(const Options& options) {
    const std::string name = options.single_name();
    Console console;
    const build::Workspace workspace(options.locations, Use::read, console);
    const project::Platform& platform = workspace.choose_platform(options.platforms);
    const build::stored::Action* run = build::find_failure(workspace, platform, name);
    if (run == nullptr) {
        const std::optional<build::NodeId> action = build::find_success(workspace, platform, name);
        if (!action) throw Error("no action has run for '{}' on {}, so it has no log", name, platform.name);
        run = workspace.nodes.action(*action);
    }
    for (const wire::LogLineT& line : build::log_of(*run))
        fmt::print("{}\n", printable(build::format_log_line(line, true)));
    return 0;
}

int deps_command(const Options& options) {
    build::DependencyQuestion question{options.names.front(), options.is_reverse, options.is_recursive};
    if (!options.is_reverse || !question.name.starts_with('/')) question.name = options.single_name();
    if (options.is_reverse && question.name.size() > 1 && question.name.ends_with('/'))
        question.name.pop_back();
    Console console;
    const build::Workspace workspace(options.locations, Use::read, console);
    const project::Platform& platform = workspace.choose_platform(options.platforms);
    fmt::print("{}", format_dependencies(options.format, question, platform.name,
                                         build::find_dependencies(workspace, platform, question)));
    return 0;
}

int db_command(const Options& options) {
    Console console;
    const build::Workspace workspace(options.locations, Use::read, console);
    if (workspace.store.size() == 0) throw Error("nothing has been built yet, so there is nothing to export");
    const std::string path =
        options.file.empty() ? join_path(workspace.layout.state(), "assets.db") : options.file;
    const std::size_t count = build::export_database(
        workspace,
        workspace.choose_platforms(options.platforms.empty() ? std::vector<std::string>{"all"}
                                                             : options.platforms),
        path);
    fmt::print(stderr, "kiln: wrote {} assets to {}\n", count, printable(path));
    return 0;
}

int clean_command(const Options& options) {
    Console console;
    build::Layout(options.locations, Use::read, console).clean(console);
    return 0;
}

int keygen_command(const Options& options) {
    const std::string& folder = options.key_folder;
    const auto path = [&](const std::string& name) { return printable(join_path(folder, name + ".key")); };
    if (options.revoked_key) {
        revoke_client_key(folder, *options.revoked_key);
        fmt::print(stderr,
                   "kiln: revoked '{}'; this takes effect on each worker when its copy of {} is replaced\n",
                   *options.revoked_key, path("worker"));
    } else if (options.added_key) {
        add_client_key(folder, *options.added_key);
        fmt::print(stderr, "kiln: wrote {}; each worker admits it when its copy of {} is replaced\n",
                   path(*options.added_key), path("worker"));
    } else {
        generate_keys(folder);
        fmt::print(stderr, "kiln: wrote {} for workers and {} for builds; keep both private\n",
                   path("worker"), path("client"));
    }
    return 0;
}

}  // namespace kiln::cli
