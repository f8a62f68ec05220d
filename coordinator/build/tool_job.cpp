#include "coordinator/build/tool_job.hpp"

#include "common/environment.hpp"
#include "common/name.hpp"
#include "vfs/tool_paths.hpp"

#include <fmt/format.h>

namespace kiln::build {
namespace {

// A name at the start of an argument must not pass for an option, a file of options, or a program to
// search for.
std::string expand_argument(const project::Pattern& pattern, const project::Bindings& bindings,
                            std::size_t first_name, bool is_program) {
    std::string text = pattern.expand(bindings);
    const bool starts_with_name =
        !pattern.pieces().empty() && pattern.pieces().front().placeholder >= first_name;
    const bool is_misleading =
        text.starts_with('-') || text.starts_with('@') || (is_program && text.find('/') == std::string::npos);
    return starts_with_name && is_misleading ? "./" + text : text;
}

std::vector<std::string> arguments_of(const project::Derivation& derivation, const wire::JobT& job) {
    project::Bindings bindings = derivation.bindings;
    const std::size_t first_name = bindings.size();
    bindings.insert(bindings.end(), {job.input, job.outputs.front(), "", ""});
    const std::size_t needs = bindings.size() - 2;
    const std::size_t closure = bindings.size() - 1;
    std::vector<std::string> arguments;
    for (const project::Pattern& pattern : derivation.rule->command) {
        const auto add = [&] {
            arguments.push_back(expand_argument(pattern, bindings, first_name, arguments.empty()));
        };
        if (pattern.uses_of(needs) > 0) {
            for (const std::string& need : job.needs) bindings[needs] = need, add();
        } else if (pattern.uses_of(closure) > 0) {
            for (const wire::MemberT& member : job.closure->members) bindings[closure] = member.name, add();
        } else {
            add();
        }
    }
    if (arguments.empty())
        throw Error("{}: the command is empty, since the rule needs nothing", derivation.rule->place);
    return arguments;
}

std::vector<std::string> environment_of(const project::Project& project,
                                        const project::Derivation& derivation) {
    std::string search_path;
    for (const std::string& folder : project.tool_folders) search_path += folder + ':';
    std::map<std::string, std::string> variables = {
        {"HOME", std::string(vfs::home_path)},
        {"KILN_RUNTIME_DEPS", std::string(vfs::runtime_dependencies_path)},
        {"LANG", "C.UTF-8"},
        {"PATH", search_path + "/usr/local/bin:/usr/bin:/bin"},
        {"TMPDIR", "/tmp"},
        {"TZ", "UTC"}};
    for (const auto& [name, value] : derivation.rule->environment)
        variables[name] = value.expand(derivation.bindings);
    std::vector<std::string> environment;
    environment.reserve(variables.size());
    for (const auto& [name, value] : variables) environment.push_back(fmt::format("{}={}", name, value));
    return environment;
}

}  // namespace

wire::ToolT make_tool(const Workspace& workspace, const project::Platform& platform,
                      const project::Derivation& derivation, const wire::JobT& job) {
    wire::ToolT tool;
    tool.arguments = arguments_of(derivation, job);
    tool.environment = environment_of(workspace.project, derivation);
    for (const std::string& name : derivation.rule->passed_variables) {
        if (const std::optional<std::string> value = user_variable(name))
            tool.secrets.push_back(name + '=' + *value);
    }
    tool.network = derivation.rule->network;
    tool.roots = workspace.system.roots();
    tool.platform = platform.name;
    return tool;
}

std::string tool_terms(const project::Project& project, const project::Rule& rule) {
    return fmt::format("{}={}={}", rule.network, fmt::join(project.tool_roots, ":"),
                       fmt::join(rule.passed_variables, "="));
}

std::optional<std::string> program_in_project(const project::Derivation& derivation) {
    const project::Pattern& program = derivation.rule->command.front();
    for (const project::Pattern::Piece& piece : program.pieces()) {
        if (piece.placeholder >= derivation.bindings.size()) return std::nullopt;
    }
    const std::string path = program.expand(derivation.bindings);
    const std::string name = path.substr(path.starts_with("./") ? 2 : 0);
    return path.find('/') != std::string::npos && is_name(name) ? std::optional(name) : std::nullopt;
}

}  // namespace kiln::build
