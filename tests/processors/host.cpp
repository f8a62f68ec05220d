#include "tests/processors/host.hpp"

#include <dlfcn.h>
#include <kiln/context.hpp>

#include <forward_list>
#include <stdexcept>

namespace kiln::tests {
namespace {

using sdk::detail::from_c;
using sdk::detail::to_c;

const kiln_processor& load(const std::string& name) {
    const std::string path = std::string(KILN_PROCESSOR_FOLDER) + "/" + name + ".so";
    void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    void* entry = library != nullptr ? dlsym(library, "kiln_plugin_v1") : nullptr;
    if (entry == nullptr) throw std::runtime_error(dlerror());
    const kiln_processor& processor = reinterpret_cast<decltype(&kiln_plugin_v1)>(entry)()->processors[0];
    if (from_c(processor.name) != name) throw std::runtime_error(path + " holds another processor");
    return processor;
}

struct Host {
    const Action& action;
    Result result;

    static Host& of(kiln_context* context) { return *static_cast<Host*>(context->host); }

    static void log(kiln_context* context, kiln_level level, kiln_text file, std::uint32_t line,
                    kiln_text message) {
        Host& host = of(context);
        std::string& text = level == KILN_ERROR ? host.result.errors : host.result.warnings;
        text += file.size > 0 ? from_c(file) : host.action.input;
        if (line > 0) text.append(":").append(std::to_string(line));
        text.append(": ").append(from_c(message)).append("\n");
    }

    static kiln_status stat(kiln_context* context, kiln_text raw_name, kiln_file_info* info) {
        Host& host = of(context);
        const std::string name(from_c(raw_name));
        host.result.asked.insert(name);
        if (host.action.unbuilt.contains(name)) return KILN_STOP;
        const auto file = host.action.files.find(name);
        if (file == host.action.files.end()) return KILN_ABSENT;
        *info = {file->second.size(), host.action.executable.contains(name)};
        return KILN_OK;
    }

    static kiln_status read(kiln_context* context, kiln_text name, std::uint64_t offset, void* bytes,
                            std::size_t size) {
        const std::string& file = of(context).action.files.at(std::string(from_c(name)));
        return file.copy(static_cast<char*>(bytes), size, offset) == size ? KILN_OK : KILN_STOP;
    }

    static kiln_status write(kiln_context* context, kiln_text output, const void* bytes, std::size_t size) {
        if (from_c(output) != of(context).action.output) return KILN_STOP;
        of(context).result.output.append(static_cast<const char*>(bytes), size);
        return KILN_OK;
    }

    static kiln_status make_executable(kiln_context* context, kiln_text /*output*/) {
        of(context).result.executable = true;
        return KILN_OK;
    }

    static kiln_status runtime_dependency(kiln_context* context, kiln_text name) {
        of(context).result.runtime_dependencies.emplace_back(from_c(name));
        return KILN_OK;
    }

    // Backwards, since no result may depend on the order.
    static void spread(kiln_context* /*context*/, std::size_t count, kiln_task task, void* user) {
        while (count > 0) task(user, --count);
    }
};

// The values point into `settings` and `texts`.
std::vector<kiln_value> bind_settings(const kiln_processor& processor, const Settings& settings,
                                      std::forward_list<kiln_text>& texts) {
    std::vector<kiln_value> values;
    std::size_t bound = 0;
    for (const kiln_setting& setting : std::span(processor.settings, processor.setting_count)) {
        kiln_value& value = values.emplace_back(setting.default_value);
        const auto given = settings.find(std::string(from_c(setting.name)));
        if (given == settings.end()) continue;
        ++bound;
        if (setting.type == KILN_BOOLEAN) {
            value.integer = std::get<bool>(given->second);
        } else if (setting.type == KILN_INTEGER) {
            value.integer = static_cast<std::int64_t>(std::get<double>(given->second));
        } else if (setting.type == KILN_REAL) {
            value.real = std::get<double>(given->second);
        } else {
            value.texts = &texts.emplace_front(to_c(std::get<std::string>(given->second)));
        }
    }
    if (bound != settings.size()) throw std::runtime_error("unknown setting");
    return values;
}

}  // namespace

Result run(const Action& action) {
    static constexpr kiln_api api{.size = sizeof(kiln_api),
                                  .log = Host::log,
                                  .stat = Host::stat,
                                  .read = Host::read,
                                  .write = Host::write,
                                  .make_executable = Host::make_executable,
                                  .runtime_dependency = Host::runtime_dependency,
                                  .spread = Host::spread};
    const kiln_processor& processor = load(action.processor);
    std::forward_list<kiln_text> texts;
    const std::vector<kiln_value> values = bind_settings(processor, action.settings, texts);
    Host host{action};
    const kiln_text output = to_c(action.output);
    kiln_context context{.api = &api,
                         .host = &host,
                         .input = to_c(action.input),
                         .outputs = &output,
                         .output_count = 1,
                         .settings = values.data()};
    host.result.ok = processor.build(&context) == KILN_OK && host.result.errors.empty();
    // As Kiln does.
    if (!host.result.ok) host.result.output.clear();
    const std::set<std::string> emitted(host.result.runtime_dependencies.begin(),
                                        host.result.runtime_dependencies.end());
    host.result.runtime_dependencies.assign(emitted.begin(), emitted.end());
    return std::move(host.result);
}

bool is_isolated(const std::string& processor) {
    return load(processor).isolate != 0;
}

std::string as_windows_text(std::string_view text) {
    std::string result = "\xEF\xBB\xBF";
    for (const char letter : text) result.append(letter == '\n' ? "\r" : "").push_back(letter);
    return result;
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
    return text.replace(text.find(from), from.size(), to);
}

}  // namespace kiln::tests
