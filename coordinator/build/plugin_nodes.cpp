#include "coordinator/build/plugin_nodes.hpp"

#include "common/environment.hpp"
#include "common/name.hpp"
#include "common/shared_libraries.hpp"
#include "common/text.hpp"
#include "worker/host_process.hpp"

namespace kiln::build {

std::string support_folder() {
    return join_path(folder_of(program_folder()), "lib/kiln");
}

Stamp library_search_stamp() {
    const std::string places = "/etc/ld.so.cache:" + user_variable("LD_LIBRARY_PATH").value_or("");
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
    const Stamp stamp = library_search_stamp();
    // Under fixed names, which no library has and which keep the checkout's paths out of keys.
    const SharedLibrary plugin{"kiln-plugin.so", std::string(nodes.text(evaluation.node()))};
    const SharedLibrary host{"kiln-host", support_folder() + "/kiln-host"};
    const SharedLibrary loader = dynamic_loader();
    const bool has_plugin = !plugin.path.empty();
    evaluation.need(nodes.get(Kind::program_file, host.path));
    if (has_plugin) evaluation.need(nodes.get(Kind::program_file, plugin.path));
    if (!pass.ready(evaluation)) return;

    std::map<std::string, std::string> keyed;
    std::map<std::string, std::string> shipped = {{host.name, host.path}, {loader.name, loader.path}};
    if (has_plugin) {
        keyed.emplace(plugin.name, plugin.path);
        for (const SharedLibrary& library : shared_libraries_of(plugin.path))
            keyed.emplace(library.name, library.path);
    }
    // The host's libraries come first, as they do when it loads the plugin.
    for (const SharedLibrary& library : shared_libraries_of(host.path))
        shipped.emplace(library.name, library.path);
    shipped.insert(keyed.begin(), keyed.end());
    for (const auto& [name, path] : shipped) evaluation.need(nodes.get(Kind::program_file, path));
    if (!pass.ready(evaluation)) return;

    stored::ValueT value;
    value.bundle = std::make_unique<wire::BundleT>();
    value.bundle->loader = loader.name;
    value.bundle->host = host.name;
    if (has_plugin) value.bundle->plugin = plugin.name;
    Hasher identity;
    for (const auto& [name, path] : shipped) {
        const Content content = content_of(*nodes.value(nodes.get(Kind::program_file, path)));
        wire::AnswerT& file = value.bundle->files.emplace_back();
        file.presence = wire::Presence::present;
        file.type = wire::EntryType::file;
        file.name = name;
        file.path = path;
        file.digest = content.digest;
        file.size = content.size;
        if (keyed.contains(name)) identity.field(leaf_of(name)).field(content.digest.bytes());
    }
    value.digest = identity.finish();

    const stored::Value* old = nodes.value(evaluation.node());
    if (!has_plugin) return nodes.succeed(evaluation, value, 0, stamp);
    if (old != nullptr && content_of(*old).digest == value.digest) {
        value.plugin.reset(old->plugin()->UnPack());
    } else {
        value.plugin =
            std::make_unique<wire::PluginT>(worker::HostProcess({{host.path, plugin.path}}).description());
    }
    nodes.succeed(evaluation, value, 0, stamp);
}

}  // namespace kiln::build
