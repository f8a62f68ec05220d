// `kiln processors`: the built-in processors and the project's own, with their settings.
#include "common/name.hpp"
#include "common/text.hpp"
#include "coordinator/build/plugin_nodes.hpp"
#include "coordinator/build/processors.hpp"
#include "coordinator/cli/commands.hpp"
#include "worker/host_process.hpp"

#include <fmt/format.h>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include <filesystem>
#include <future>

namespace kiln::cli {
namespace {

namespace json = boost::json;
using wire::SettingType;

struct Listed {
    wire::ProcessorT description;
    std::string plugin;  // Empty if it is built in
};

std::map<std::string, Listed> find_processors(const Options& options) {
    std::vector<std::pair<std::string, std::future<wire::PluginT>>> plugins;
    const auto load = [&](const std::string& label, const std::string& path) {
        plugins.emplace_back(label, std::async(std::launch::async, [path] {
                                 return worker::HostProcess({{build::host_path(), path}}).description();
                             }));
    };
    for (const auto& [name, path] : build::built_in_plugins()) {
        if (options.names.empty() || std::ranges::count(options.names, name) > 0) load("", path);
    }
    if (const std::optional<project::Project> project = options.project_if_any()) {
        for (const project::Placed& plugin : project->plugins)
            load(plugin.text, std::filesystem::path(project->root) / plugin.text);
    }

    std::map<std::string, Listed> found;
    for (auto& [label, plugin] : plugins) {
        for (const wire::ProcessorT& processor : plugin.get().processors)
            found[processor.name] = {processor, label};
    }
    return found;
}

json::array to_json(const std::vector<std::string>& texts) {
    return json::array(texts.begin(), texts.end());
}

// A float's 0.1 should not show as 0.10000000149.
double shortest(double number) {
    const bool is_float =
        std::abs(number) <= std::numeric_limits<float>::max() && static_cast<float>(number) == number;
    return is_float ? std::strtod(fmt::format("{}", static_cast<float>(number)).c_str(), nullptr) : number;
}

json::value default_of(const wire::SettingT& setting) {
    switch (setting.type) {
        case SettingType::boolean: return setting.integer != 0;
        case SettingType::integer: return setting.integer;
        case SettingType::real: return shortest(setting.real);
        case SettingType::text: return json::string(setting.texts.front());
        default: return to_json(setting.texts);
    }
}

// Beyond this, a bound is only that of the member's type.
bool has_range(const wire::SettingT& setting) {
    return (setting.type == SettingType::integer || setting.type == SettingType::real) &&
           setting.maximum < std::numeric_limits<std::int32_t>::max();
}

json::object to_json(const Listed& listed) {
    json::array settings;
    for (const wire::SettingT& setting : listed.description.settings) {
        json::object entry{{"name", setting.name},
                           {"type", wire::EnumNameSettingType(setting.type)},
                           {"default", default_of(setting)},
                           {"help", setting.help}};
        if (!setting.choices.empty()) entry["choices"] = to_json(setting.choices);
        if (has_range(setting)) entry.insert({{"minimum", setting.minimum}, {"maximum", setting.maximum}});
        settings.push_back(std::move(entry));
    }
    return {{"name", listed.description.name},
            {"version", listed.description.version},
            {"isolated", listed.description.isolate},
            {"plugin", listed.plugin.empty() ? json::value() : json::value(listed.plugin)},
            {"settings", std::move(settings)}};
}

std::string to_text(const Listed& listed) {
    const wire::ProcessorT& processor = listed.description;
    std::string text = fmt::format("{} (version {}{}{})\n", processor.name, processor.version,
                                   processor.isolate ? ", isolated" : "",
                                   listed.plugin.empty() ? "" : ", from " + listed.plugin);
    for (const wire::SettingT& setting : processor.settings) {
        const std::string value = setting.type == SettingType::real
                                      ? fmt::format("{}", shortest(setting.real))
                                      : json::serialize(default_of(setting));
        text += fmt::format("  {:<31} {}", fmt::format("{} = {}", setting.name, value), setting.help);
        if (!setting.choices.empty()) text += fmt::format(" [{}]", fmt::join(setting.choices, ", "));
        if (has_range(setting)) text += fmt::format(" [{} to {}]", setting.minimum, setting.maximum);
        text += '\n';
    }
    return printable(text);
}

}  // namespace

int processors_command(const Options& options) {
    const std::map<std::string, Listed> processors = find_processors(options);
    std::vector<std::string> known;
    known.reserve(processors.size());
    for (const auto& entry : processors) known.push_back(entry.first);

    json::array objects;
    std::vector<std::string> texts;
    for (const std::string& name : options.names.empty() ? known : options.names) {
        if (!processors.contains(name)) {
            for (const auto& entry : build::built_in_plugins()) known.push_back(entry.first);
            throw UsageError("unknown processor '{}'{}", name, suggest(name, known));
        }
        objects.push_back(to_json(processors.at(name)));
        texts.push_back(to_text(processors.at(name)));
    }
    fmt::print("{}",
               options.is_json ? json::serialize(objects) + '\n' : fmt::format("{}", fmt::join(texts, "\n")));
    return 0;
}

}  // namespace kiln::cli
