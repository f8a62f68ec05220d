#include "coordinator/build/plugin_nodes.hpp"

#include "common/environment.hpp"
#include "common/name.hpp"
#include "common/shared_libraries.hpp"
#include "common/text.hpp"
#include "worker/host_process.hpp"

namespace kiln::build {
namespace {

// Under fixed names, which no library has and which keep the checkout's paths out of keys.
constexpr const char* plugin_name = "kiln-plugin.so";
constexpr const char* host_name = "kiln-host";

// Paths by name.
struct ProgramFiles {
    std::vector<std::string> launcher;
    std::map<std::string, std::string> keyed;
    std::map<std::string, std::string> shipped;
};

ProgramFiles find_files(const std::string& host, const std::string& plugin,
                        const std::vector<std::string>& launcher) {
    const SharedLibrary loader = dynamic_loader();
    ProgramFiles files{
        .launcher = launcher,
        .shipped = {{host_name, host}, {loader.name, launcher.empty() ? loader.path : launcher.front()}}};
    if (!plugin.empty()) {
        files.keyed.emplace(plugin_name, plugin);
        for (const SharedLibrary& library : shared_libraries_of(plugin, launcher))
            files.keyed.emplace(library.name, library.path);
    }
    // The host's libraries come first, as they do when it loads the plugin.
    for (const SharedLibrary& library : shared_libraries_of(host, launcher))
        files.shipped.emplace(library.name, library.path);
    files.shipped.insert(files.keyed.begin(), files.keyed.end());
    return files;
}

ProgramFiles find_files(Pass& pass, const std::string& host, const std::string& plugin) {
    if (!plugin.empty() && !pass.project.sysroot.empty()) {
        try {
            return find_files(host, plugin, launcher_for(pass.project.sysroot));
        } catch (const Error& error) {
            pass.warn_once(
                plugin,
                fmt::format("{} runs on this machine's libraries, since the sysroot's do not suit it: {}",
                            plugin, error.what()));
        }
    }
    return find_files(host, plugin, {});
}

}  // namespace

std::string support_folder() {
    return join_path(folder_of(program_folder()), "lib/kiln");
}

std::string host_path() {
    return join_path(support_folder(), host_name);
}

Stamp library_search_stamp(const project::Project& project) {
    std::string places = "/etc/ld.so.cache:" + user_variable("LD_LIBRARY_PATH").value_or("");
    if (!project.sysroot.empty()) {
        for (const std::string& word : launcher_for(project.sysroot)) places += ':' + word;
    }
    auto stamp = Stamp{quick_hash(places + support_folder())};
    for (const std::string_view place : split(places, ':')) {
        if (const auto status = status_of(std::string(place).c_str()))
            stamp = combine(stamp, status->settled_stamp());
    }
    return stamp;
}

void compute_program_file(Pass& pass, graph::Evaluation& evaluation) {
    const HashedFile file = hash_file(std::string(pass.nodes.text(evaluation.node())));
    pass.nodes.succeed(evaluation, file_value(file.content), flag::stamped, file.stamp);
}

void compute_plugin(Pass& pass, graph::Evaluation& evaluation) {
    const Nodes& nodes = pass.nodes;
    const Stamp stamp = library_search_stamp(pass.project);
    const std::string plugin(nodes.text(evaluation.node()));
    const std::string host = host_path();
    evaluation.need(nodes.get(Kind::program_file, host));
    if (!plugin.empty()) evaluation.need(nodes.get(Kind::program_file, plugin));
    if (!pass.ready(evaluation)) return;

    const ProgramFiles files = find_files(pass, host, plugin);
    for (const auto& [name, path] : files.shipped) evaluation.need(nodes.get(Kind::program_file, path));
    if (!pass.ready(evaluation)) return;

    stored::ValueT value;
    value.launcher = files.launcher;
    value.bundle = std::make_unique<wire::BundleT>();
    value.bundle->loader = dynamic_loader().name;
    value.bundle->host = host_name;
    Hasher identity;
    for (const auto& [name, path] : files.shipped) {
        const Content content = content_of(*nodes.value(nodes.get(Kind::program_file, path)));
        wire::AnswerT& file = value.bundle->files.emplace_back();
        file.presence = wire::Presence::present;
        file.type = wire::EntryType::file;
        file.name = name;
        file.path = path;
        file.digest = content.digest;
        file.size = content.size;
        if (files.keyed.contains(name)) identity.field(leaf_of(name)).field(content.digest.bytes());
    }
    value.digest = identity.finish();
    if (plugin.empty()) return nodes.succeed(evaluation, value, 0, stamp);

    value.bundle->plugin = plugin_name;
    const stored::Value* old = nodes.value(evaluation.node());
    if (old != nullptr && content_of(*old).digest == value.digest) {
        value.plugin.reset(old->plugin()->UnPack());
    } else {
        const execute::Program program{.bundle = *value.bundle, .launcher = files.launcher};
        value.plugin =
            std::make_unique<wire::PluginT>(worker::HostProcess(program.plugin_host()).description());
    }
    nodes.succeed(evaluation, value, 0, stamp);
}

}  // namespace kiln::build
