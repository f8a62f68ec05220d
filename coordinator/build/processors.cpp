#include "coordinator/build/processors.hpp"

#include "common/name.hpp"
#include "common/text.hpp"
#include "coordinator/build/pass.hpp"
#include "coordinator/build/plugin_nodes.hpp"
#include "coordinator/build/settings.hpp"

#include <algorithm>
#include <filesystem>

namespace kiln::build {
namespace {

namespace fs = std::filesystem;
using RuleVisitor = std::function<void(const project::Rule&, const project::Bindings&)>;

// Visits each processor rule with enough bindings to cover every `each` value that matters to it.
void for_each_variant(const project::Project& project, const RuleVisitor& visit) {
    for (const project::Platform& platform : project.platforms) {
        for (const project::Rule& rule : platform.rules) {
            if (!rule.command.empty()) continue;
            project::Bindings first;
            for (const auto& [name, values] : rule.placeholders)
                first.push_back(values && !values->empty() ? values->front() : "");
            visit(rule, first);
            for (std::size_t i = 0; i < first.size(); ++i) {
                const auto uses_it = [i](const project::Pattern& text) { return text.uses_of(i) > 0; };
                const bool matters = uses_it(rule.processor) || rule.settings_by_value.contains(i) ||
                                     std::ranges::any_of(rule.settings, [&](const auto& setting) {
                                         return std::ranges::any_of(setting.second.texts, uses_it);
                                     });
                const auto& values = rule.placeholders[i].values;
                if (!matters || !values) continue;
                for (project::Bindings bindings = first; const std::string& value : *values) {
                    bindings[i] = value;
                    visit(rule, bindings);
                }
            }
        }
    }
}

// The same files give the same program in each pass, so its hosts can stay.
const execute::Program& program_of(Workspace& workspace, const stored::Value& plugin) {
    static std::atomic<std::uint32_t> count = 0;
    const Nodes& nodes = workspace.nodes;
    execute::Program program{.number = ++count};
    plugin.bundle()->UnPackTo(&program.bundle);
    if (plugin.launcher() != nullptr) {
        for (const flatbuffers::String* word : *plugin.launcher()) program.launcher.push_back(word->str());
    }
    for (wire::AnswerT& file : program.bundle.files) {
        file.stamp = static_cast<std::uint64_t>(nodes.stamp(nodes.get(Kind::program_file, file.path)));
    }
    const Digest identity = digest_of(bytes_in(wire::pack(program.bundle)));
    return workspace.programs.try_emplace(identity, std::move(program)).first->second;
}

std::string why_not_shipped(const execute::Program& program) {
    for (const wire::AnswerT& file : program.bundle.files) {
        if (file.name != leaf_of(file.name))
            return fmt::format("its plugin names the library '{}' by path, which a worker cannot load",
                               file.name);
    }
    return {};
}

}  // namespace

std::map<std::string, std::string> built_in_plugins() {
    std::map<std::string, std::string> paths;
    std::error_code missing;
    for (const fs::path& path : fs::directory_iterator(support_folder() + "/processors", missing)) {
        if (path.extension() == ".so") paths[path.stem()] = path;
    }
    return paths;
}

void Processors::load(Pass& pass) {
    add_host_of_tools(pass);
    add_plugins(pass, pass.project.plugins);

    // A studio's processor takes the place of a built-in one with its name.
    const std::map<std::string, std::string> built_in = built_in_plugins();
    std::vector<project::Placed> wanted;
    for_each_variant(pass.project, [&](const project::Rule& rule, const project::Bindings& bindings) {
        const std::string name = rule.processor.expand(bindings);
        const auto plugin = built_in.find(name);
        if (by_name_.contains(name) || plugin == built_in.end()) return;
        wanted.push_back({plugin->second, rule.processor_place});
    });
    add_plugins(pass, wanted);

    for_each_variant(pass.project, [&](const project::Rule& rule, const project::Bindings& bindings) {
        const std::string name = rule.processor.expand(bindings);
        if (!by_name_.contains(name)) {
            std::vector<std::string> names;
            names.reserve(by_name_.size() + built_in.size());
            for (const auto& entry : by_name_) names.push_back(entry.first);
            for (const auto& entry : built_in) names.push_back(entry.first);
            throw UsageError("{}: unknown processor '{}'{}", rule.processor_place, name,
                             suggest(name, names));
        }
        resolve_settings(find(name).description, rule, bindings);
    });
}

Digest Processors::digest() const {
    Hasher hasher;
    for (const auto& [name, processor] : by_name_) {
        hasher.field(bytes_in(wire::pack(processor.description))).field(processor.binary.bytes());
    }
    return hasher.finish();
}

void Processors::add_host_of_tools(Pass& pass) {
    const auto has_tool = [](const project::Platform& platform) {
        return std::ranges::any_of(platform.rules,
                                   [](const project::Rule& rule) { return !rule.command.empty(); });
    };
    if (std::ranges::none_of(pass.project.platforms, has_tool)) return;
    const NodeId node = pass.nodes.get(Kind::plugin, "");
    pass.evaluator.want(node, graph::no_node);
    pass.evaluator.run();
    if (pass.evaluator.phase(node) == graph::Phase::failed)
        throw Error("{}", pass.failures.find(node).message);
    host_of_tools_ = &program_of(pass.workspace, *pass.nodes.value(node));
}

void Processors::add_plugins(Pass& pass, const std::vector<project::Placed>& plugins) {
    const auto path_of = [&](const project::Placed& plugin) {
        return (fs::path(pass.project.root) / plugin.text).string();
    };
    for (const project::Placed& plugin : plugins)
        pass.evaluator.want(pass.nodes.get(Kind::plugin, path_of(plugin)), graph::no_node);
    pass.evaluator.run();

    std::set<NodeId> added;
    for (const project::Placed& plugin : plugins) {
        const NodeId node = pass.nodes.get(Kind::plugin, path_of(plugin));
        if (!added.insert(node).second) continue;
        if (pass.evaluator.phase(node) == graph::Phase::failed) {
            throw UsageError("{}: cannot use the plugin '{}': {}", plugin.place, plugin.text,
                             pass.failures.find(node).message);
        }
        const stored::Value& value = *pass.nodes.value(node);
        const execute::Program& program = program_of(pass.workspace, value);
        const bool by_version = std::ranges::count(pass.project.plugins_keyed_by_version, plugin.text) > 0;
        wire::PluginT description;
        value.plugin()->UnPackTo(&description);
        for (const wire::ProcessorT& processor : description.processors) {
            const auto [entry, is_new] = by_name_.emplace(
                processor.name, Processor{processor, by_version ? Digest() : content_of(value).digest,
                                          &program, plugin.text, why_not_shipped(program)});
            if (!is_new) {
                throw UsageError("{}: '{}' and '{}' both have a processor '{}'", plugin.place,
                                 entry->second.plugin_path, plugin.text, processor.name);
            }
        }
    }
}

}  // namespace kiln::build
