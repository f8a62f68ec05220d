#include "coordinator/build/forget.hpp"

#include "coordinator/build/history.hpp"
#include "coordinator/build/pass.hpp"

namespace kiln::build {

Forgotten forget(Workspace& workspace, cache::Cache& cache, const project::Platform& platform,
                 const std::string& name) {
    Forgotten forgotten;
    std::set<Digest> static_keys;
    const std::optional<NodeId> recorded = find_success(workspace, platform, name);
    const std::string first_output(recorded ? workspace.nodes.text(*recorded) : name);
    if (recorded) static_keys.insert(flatbuffers::UnPack(*workspace.nodes.action(*recorded)->static_key()));

    Activities activities;
    Pass pass(
        workspace,
        {.platforms = {&platform}, .follows_runtime_dependencies = false, .cache = &cache, .subject = name},
        activities);
    const NodeId node = pass.want_target(platform, name);
    pass.evaluator.run();
    if (pass.forecast) static_keys.insert(pass.forecast->static_key);
    if (static_keys.empty() && pass.evaluator.phase(node) == graph::Phase::succeeded)
        throw Error("'{}' is not an output of any rule on {}", name, platform.name);
    if (recorded) {
        workspace.store.flush();
        workspace.store.forget(*recorded);
        workspace.store.flush();
        forgotten.from.emplace_back("this checkout");
    }

    for (const std::unique_ptr<cache::Tier>& tier : cache.tiers()) {
        std::set<Digest> keys = static_keys;
        if (const auto latest =
                tier->read_table<cache::stored::LatestT>(cache::latest_name(platform.name, first_output)))
            keys.insert(latest->static_key);
        std::optional<bool> is_gone;
        for (const Digest& key : keys) {
            const auto manifest = tier->read_table<cache::stored::ManifestT>(cache::manifest_name(key));
            if (!manifest || manifest->entries.empty()) continue;
            // A server may take PUT but not DELETE.
            is_gone =
                tier->write_table(cache::manifest_name(key), cache::stored::ManifestT()) && is_gone != false;
        }
        if (!tier->has_lost_nothing()) is_gone = false;
        if (is_gone) (*is_gone ? forgotten.from : forgotten.still_in).push_back(tier->options().label);
    }
    return forgotten;
}

}  // namespace kiln::build
