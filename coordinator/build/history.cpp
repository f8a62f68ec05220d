#include "coordinator/build/history.hpp"

#include "common/name.hpp"
#include "vfs/output_files.hpp"

#include <algorithm>
#include <ctime>

namespace kiln::build {
namespace {

const stored::Action* record_in(const Nodes& nodes, NodeId node) {
    return nodes.value(node) != nullptr ? nodes.value(node)->action() : nullptr;
}

std::optional<NodeId> find_record(const Workspace& workspace, Kind kind, const project::Platform& platform,
                                  std::string_view name) {
    const Nodes& nodes = workspace.nodes;
    const std::optional<NodeId> named = nodes.find(kind, join_path(platform.name, name));
    if (named && record_in(nodes, *named) != nullptr) return named;
    for (std::uint32_t number = 0; number < workspace.store.size(); ++number) {
        const NodeId node{number};
        const bool has_several = kind == Kind::failure || nodes.has(node, flag::several_outputs);
        if (nodes.kind(node) != kind || !has_several || nodes.platform(node) != platform.name) continue;
        const stored::Action* record = record_in(nodes, node);
        if (record == nullptr) continue;
        std::vector<std::string> declared;
        for (const flatbuffers::String* output : *record->declared()) declared.push_back(output->str());
        if (is_output_of(declared, name)) return node;
    }
    return std::nullopt;
}

}  // namespace

bool is_output_of(std::span<const std::string> declared, std::string_view name) {
    if (name.ends_with('/')) name.remove_suffix(1);
    return vfs::is_declared_output(declared, name) ||
           std::ranges::count(declared, std::string(name) + '/') > 0;
}

void remember_failure(Workspace& workspace, NodeId action, const stored::ActionT& run) {
    stored::ValueT value;
    value.action = std::make_unique<stored::ActionT>(run);
    value.action->finished_at = std::time(nullptr);
    workspace.store.remember(workspace.nodes.get(Kind::failure, workspace.nodes.view(action).name()), {},
                             {bytes_in(wire::pack(value))}, true);
}

void forget_failure(Workspace& workspace, NodeId action) {
    const std::optional<NodeId> node =
        workspace.nodes.find(Kind::failure, workspace.nodes.view(action).name());
    if (node && record_in(workspace.nodes, *node) != nullptr) workspace.store.remember(*node, {}, {}, true);
}

std::optional<NodeId> find_success(const Workspace& workspace, const project::Platform& platform,
                                   std::string_view name) {
    return find_record(workspace, Kind::name, platform, name);
}

const stored::Action* find_failure(const Workspace& workspace, const project::Platform& platform,
                                   std::string_view name) {
    const std::optional<NodeId> node = find_record(workspace, Kind::failure, platform, name);
    return node ? record_in(workspace.nodes, *node) : nullptr;
}

std::vector<wire::LogLineT> log_of(const stored::Action& run) {
    std::vector<wire::LogLineT> log;
    if (run.log() == nullptr) return log;
    for (const wire::LogLine* line : *run.log()) line->UnPackTo(&log.emplace_back());
    return log;
}

}  // namespace kiln::build
