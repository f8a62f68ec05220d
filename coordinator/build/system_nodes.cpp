#include "coordinator/build/system_nodes.hpp"

#include "common/name.hpp"
#include "coordinator/execute/local_executor.hpp"
#include "vfs/tool_paths.hpp"

#include <algorithm>

namespace kiln::build {
namespace {

using wire::EntryType;
using wire::QueryKind;

Digest digest_of_all(const std::vector<std::string>& texts) {
    Hasher hasher;
    for (const std::string& text : texts) hasher.field(text);
    return hasher.finish();
}

bool is_folder(const Nodes& nodes, NodeId node) {
    return nodes.value(node)->type() == EntryType::folder;
}

}  // namespace

void compute_system(Pass& pass, graph::Evaluation& evaluation) {
    const Nodes& nodes = pass.nodes;
    const NodeId node = evaluation.node();
    const std::string_view path = nodes.text(node);
    // Going by the parent's node keeps a link or a private folder from being passed unseen.
    const NodeId parent = nodes.get(Kind::system, vfs::parent_of(path));
    evaluation.need(pass.config);
    if (parent != node) evaluation.need(parent);
    if (!pass.ready(evaluation)) return;
    if (parent != node && !is_folder(nodes, parent)) return nodes.succeed(evaluation, {});

    const project::SystemTree::Entry entry = pass.workspace.system.examine(path);
    if (entry.stamp != Stamp::untrusted && entry.stamp == nodes.stamp(node))
        return nodes.keep(evaluation, flag::stamped, entry.stamp);
    stored::ValueT value;
    Stamp stamp = entry.stamp;
    if (entry.type == EntryType::file) {
        const HashedFile file = hash_file(pass.workspace.system.on_disk(path));
        value = file_value(file.content);
        value.modified_ns = entry.status.modified_ns;
        if (file.stamp != stamp) stamp = Stamp::untrusted;
    } else {
        value.present = entry.type != EntryType::none;
        value.digest = digest_of(entry.target);
        value.target = entry.target;
    }
    value.type = entry.type;
    nodes.succeed(evaluation, value, flag::stamped, stamp);
}

void compute_system_listing(Pass& pass, graph::Evaluation& evaluation) {
    const Nodes& nodes = pass.nodes;
    const std::string_view path = nodes.text(evaluation.node());
    const NodeId folder = nodes.get(Kind::system, path);
    evaluation.need(pass.config);
    evaluation.need(folder);
    if (!pass.ready(evaluation)) return;
    if (!is_folder(nodes, folder)) return nodes.succeed(evaluation, {});

    project::SystemTree::Listing listing = pass.workspace.system.list(path);
    stored::ValueT value;
    value.digest = digest_of_all(listing.entries);
    value.entries = std::move(listing.entries);
    nodes.succeed(evaluation, value, flag::stamped, listing.stamp);
}

void compute_library(Pass& pass, graph::Evaluation& evaluation) {
    const Nodes& nodes = pass.nodes;
    const NodeId cache = nodes.get(Kind::system, vfs::library_cache_path);
    evaluation.need(cache);
    if (!pass.ready(evaluation)) return;
    const std::string bytes =
        nodes.value(cache)->type() == EntryType::file
            ? File::open(pass.workspace.system.on_disk(vfs::library_cache_path)).read_all()
            : "";
    const auto paths = project::find_in_library_cache(bytes, nodes.text(evaluation.node()));
    stored::ValueT value;
    value.digest = paths ? digest_of_all(*paths) : digest_of(bytes);
    nodes.succeed(evaluation, value);
}

void compute_sandbox(Pass& pass, graph::Evaluation& evaluation) {
    stored::ValueT value;
    if (const execute::Program* host = pass.processors.host_of_tools()) {
        const worker::HostProcess probe(execute::tool_host_command(*host, pass.workspace.layout.state()));
        value.explanation = probe.description().no_sandbox;
    }
    value.present = value.explanation.empty();
    pass.nodes.succeed(evaluation, value);
}

void compute_tool_set(Pass& pass, graph::Evaluation& evaluation) {
    const Nodes& nodes = pass.nodes;
    const NodeId node = evaluation.node();
    for (const graph::Edge member : nodes.view(node).edges()) evaluation.need(member.node());
    if (evaluation.dependencies().empty()) {
        for (const NodeId member : *pass.tool_set_members.of(node)) evaluation.need(member);
    }
    if (!pass.ready(evaluation)) return;
    Hasher hasher;
    for (const graph::Edge member : evaluation.dependencies())
        hasher.update(bytes_of(nodes.fingerprint(member.node())));
    stored::ValueT value;
    value.digest = hasher.finish();
    nodes.succeed(evaluation, value);
}

NodeId tool_set_of(Pass& pass, std::span<const wire::QueryT> accesses) {
    std::vector<std::pair<QueryKind, std::string_view>> members;
    for (const wire::QueryT& access : accesses) {
        if (access.kind >= QueryKind::system) members.emplace_back(access.kind, access.name);
    }
    std::ranges::sort(members);
    Hasher hasher;
    for (const auto& [kind, name] : members) hasher.field(static_cast<std::uint64_t>(kind)).field(name);
    const NodeId set = pass.nodes.get(Kind::tool_set, hasher.finish().hex());
    pass.tool_set_members.of(set, [&] {
        std::vector<NodeId> nodes;
        nodes.reserve(members.size());
        for (const auto& [kind, name] : members) nodes.push_back(system_node(pass.nodes, kind, name));
        return nodes;
    });
    return set;
}

NodeId system_node(const Nodes& nodes, QueryKind kind, std::string_view name) {
    if (kind == QueryKind::sandbox) return nodes.get(Kind::sandbox, "");
    if (kind == QueryKind::library && is_name(name)) return nodes.get(Kind::library, name);
    if (!name.starts_with('/') || (name != "/" && !is_name(name.substr(1))))
        throw Error("'{}' is not a plain absolute path", name);
    return nodes.get(kind == QueryKind::system ? Kind::system : Kind::system_listing, name);
}

}  // namespace kiln::build
