#include "coordinator/build/source_nodes.hpp"

#include "common/name.hpp"
#include "coordinator/build/graph_tree.hpp"

namespace kiln::build {
namespace {

using project::EntryKind;

// Hashing more than this is worth a task of its own.
constexpr std::uint64_t large_file_size = 1 << 20;

[[noreturn]] void refuse_link(const Pass& pass, std::string_view name) {
    throw Error("{}", pass.workspace.sources.link_problem(name).value_or(
                          fmt::format("{}: a link that changed during the build", name)));
}

// It was in its folder's listing a moment ago.
void fail_vanished(Pass& pass, graph::Evaluation& evaluation, std::string_view name) {
    const int cause = errno;
    if (cause == ENOENT || cause == ENOTDIR) pass.retry();
    pass.fail(evaluation, fmt::format("{}: cannot read: {}", name, std::generic_category().message(cause)));
}

}  // namespace

void compute_folder(Pass& pass, graph::Evaluation& evaluation) {
    const Nodes& nodes = pass.nodes;
    const NodeId node = evaluation.node();
    const std::string_view name = nodes.text(node);
    const NodeId parent = name.empty() ? pass.config : nodes.get(Kind::folder, folder_of(name));
    evaluation.need(pass.config);
    if (!name.empty()) evaluation.need(parent);
    if (!pass.ready(evaluation)) return;

    if (!name.empty()) {
        const std::optional<project::FolderEntry> entry = nodes.folder(parent).find(leaf_of(name));
        if (!entry || entry->is_file()) return evaluation.succeed({}, nodes.has(node, flag::stamped));
        if (entry->kind == EntryKind::refused_folder) refuse_link(pass, name);
    }
    if (!pass.workspace.sources.status(name)) return fail_vanished(pass, evaluation, name);
    const project::SourceTree::Listing listing = pass.workspace.sources.list(name, nodes.folder(node));
    evaluation.succeed({listing.folder, static_cast<std::uint64_t>(listing.stamp), flag::stamped},
                       listing.folder != nodes.view(node).value());
}

void compute_source(Pass& pass, graph::Evaluation& evaluation) {
    const Nodes& nodes = pass.nodes;
    const NodeId node = evaluation.node();
    const std::string_view name = nodes.text(node);
    static const project::Platform no_rules;
    GraphTree tree(pass, evaluation, no_rules);
    const std::optional<project::FolderEntry> entry = tree.folder(folder_of(name)).find(leaf_of(name));
    if (!pass.ready(evaluation)) return;

    if (entry && !entry->is_file()) return nodes.succeed(evaluation, folder_value());
    if (!entry) {
        const stored::ValueT value = absent_value(project::Resolver(no_rules, tree).explain_absence(name));
        if (pass.ready(evaluation)) nodes.succeed(evaluation, value);
        return;
    }
    if (entry->kind == EntryKind::refused_file) refuse_link(pass, name);

    const std::optional<FileStatus> status = pass.workspace.sources.status(name);
    if (!status) return fail_vanished(pass, evaluation, name);
    if (nodes.has(node, flag::stamped) && status->stamp == nodes.stamp(node))
        return nodes.keep(evaluation, flag::stamped, status->stamp);
    if (status->size > large_file_size && evaluation.is_nested()) return evaluation.suspend().restart();
    const HashedFile file = hash_file(pass.workspace.sources.path_of(name));
    nodes.succeed(evaluation, file_value(file.content), flag::stamped, file.stamp);
}

}  // namespace kiln::build
