#include "worker/plugin.hpp"

#include <dlfcn.h>
#include <kiln/context.hpp>

namespace kiln::worker {
namespace {

using sdk::detail::from_c;

wire::SettingT describe_setting(const kiln_setting& declared) {
    wire::SettingT setting;
    setting.name = from_c(declared.name);
    setting.help = from_c(declared.help);
    setting.type = static_cast<wire::SettingType>(declared.type);
    setting.integer = declared.default_value.integer;
    setting.real = declared.default_value.real;
    setting.texts = from_c(declared.default_value.texts, declared.default_value.text_count);
    setting.choices = from_c(declared.choices, declared.choice_count);
    setting.minimum = declared.minimum;
    setting.maximum = declared.maximum;
    return setting;
}

}  // namespace

Plugin::Plugin(const std::string& path) {
    void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) throw Error("{}", dlerror());
    const auto entry = reinterpret_cast<decltype(&kiln_plugin_v1)>(dlsym(library, "kiln_plugin_v1"));
    const kiln_plugin* plugin = entry != nullptr ? entry() : nullptr;
    if (plugin == nullptr) throw Error("{}: not a Kiln plugin: it does not export kiln_plugin_v1", path);
    processors_ = {plugin->processors, plugin->processor_count};
}

const kiln_processor& Plugin::processor(std::string_view name) const {
    for (const kiln_processor& processor : processors_) {
        if (from_c(processor.name) == name && processor.build != nullptr) return processor;
    }
    throw Error("the plugin has no processor '{}' with a build callback", name);
}

wire::PluginT Plugin::describe() const {
    wire::PluginT description;
    for (const kiln_processor& declared : processors_) {
        wire::ProcessorT& processor = description.processors.emplace_back();
        processor.name = from_c(declared.name);
        processor.version = declared.version;
        processor.isolate = declared.isolate != 0;
        for (const kiln_setting& setting : std::span(declared.settings, declared.setting_count)) {
            processor.settings.push_back(describe_setting(setting));
        }
    }
    return description;
}

}  // namespace kiln::worker
