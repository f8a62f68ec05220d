#include "coordinator/build/name_nodes.hpp"

#include "coordinator/build/action_node.hpp"
#include "coordinator/build/graph_tree.hpp"
#include "coordinator/project/glob_expansion.hpp"

namespace kiln::build {
namespace {

// A name that is one of several outputs takes its value from the action's node.
void compute_part_of_action(Pass& pass, graph::Evaluation& evaluation, GraphTree& tree,
                            const project::Derivation& action) {
    const std::string_view name = pass.nodes.text(evaluation.node());
    const wire::Output* file = tree.action_file(action.output(0), name);
    // Nodes::action_of counts on this being last.
    const NodeId maker = pass.nodes.get(Kind::name, pass.platform_of(evaluation.node()), action.output(0));
    if (evaluation.dependencies().back().node() != maker) evaluation.need(maker);
    if (!pass.ready(evaluation)) return;
    if (file == nullptr) {
        const std::string folder = std::string(name) + '/';
        const wire::Output* next = tree.first_action_file_from(action.output(0), folder);
        return pass.nodes.succeed(
            evaluation,
            next != nullptr && view_of(next->name()).starts_with(folder)
                ? folder_value()
                : absent_value({fmt::format("it is not among the outputs of '{}'", action.output(0))}));
    }
    pass.nodes.succeed(evaluation,
                       file_value({flatbuffers::UnPack(*file->digest()), file->size(), file->executable()}),
                       action.rule->intermediate ? flag::derived | flag::intermediate : flag::derived);
}

void compute_underived(Pass& pass, graph::Evaluation& evaluation, GraphTree& tree) {
    const Nodes& nodes = pass.nodes;
    const project::Platform& platform = pass.platform_of(evaluation.node());
    const std::string_view name = nodes.text(evaluation.node());
    const NodeId source = nodes.get(Kind::source, name);
    evaluation.need(source);
    if (!pass.ready(evaluation)) return;
    if (nodes.value(source)->present())
        return nodes.succeed(evaluation, file_value(content_of(*nodes.value(source))));

    const bool is_folder = nodes.value(source)->type() == wire::EntryType::folder ||
                           project::holds_outputs(platform, name, tree);
    const stored::ValueT value =
        is_folder ? folder_value() : absent_value(project::Resolver(platform, tree).explain_absence(name));
    if (pass.ready(evaluation)) nodes.succeed(evaluation, value);
}

}  // namespace

void compute_name(Pass& pass, graph::Evaluation& evaluation) {
    const NodeId node = evaluation.node();
    const std::string_view name = pass.nodes.text(node);
    const project::Platform& platform = pass.platform_of(node);
    GraphTree tree(pass, evaluation, platform);
    project::Resolver resolver(platform, tree);
    evaluation.get(pass.config);

    const std::optional<project::Derivation> action = resolver.derivation(name);
    const bool is_first_output = action && action->output(0) == name;
    if (is_first_output && pass.activities[node] == Activity::none)
        pass.activities[node] = Activity::examined;
    if (action) resolver.check_claims(*action);
    const std::optional<project::Derivation> owner = action ? std::nullopt : resolver.owner(name);
    if (!pass.ready(evaluation)) return;

    if (is_first_output) return compute_action(pass, evaluation, *action);
    if (action) return compute_part_of_action(pass, evaluation, tree, *action);
    if (owner) return compute_part_of_action(pass, evaluation, tree, *owner);
    compute_underived(pass, evaluation, tree);
}

void compute_glob(Pass& pass, graph::Evaluation& evaluation) {
    const Nodes& nodes = pass.nodes;
    const NodeId node = evaluation.node();
    const project::Platform& platform = pass.platform_of(node);
    const bool is_target = nodes.kind(node) == Kind::target_glob;
    GraphTree tree(pass, evaluation, platform);
    evaluation.get(pass.config);
    const std::vector<std::string> names = project::expand_glob(
        project::Glob(nodes.text(node)),
        is_target ? project::GlobScope::derived_names : project::GlobScope::all_names, platform, tree);

    if (is_target && evaluation.failed_dependency()) {
        // One bad folder must not stop what the others hold.
        for (const std::string& name : names)
            pass.evaluator.want(nodes.get(Kind::name, platform, name), node);
    }
    if (!pass.ready(evaluation)) return;

    Hasher hasher;
    for (const std::string& name : names) {
        hasher.field(name);
        evaluation.link(is_target ? nodes.get(Kind::name, platform, name) : nodes.content(platform, name));
    }
    stored::ValueT value;
    value.digest = hasher.finish();
    nodes.succeed(evaluation, value);
}

void compute_contents(Pass& pass, graph::Evaluation& evaluation) {
    const Nodes& nodes = pass.nodes;
    const NodeId glob = nodes.get(Kind::glob, nodes.view(evaluation.node()).name());
    // The rules decide which node stands for a name, even while the names stay the same.
    evaluation.need(pass.config);
    evaluation.need(glob);
    if (!pass.ready(evaluation)) return;
    const graph::Edges matches = links_in(nodes.view(glob).edges());
    for (const graph::Edge match : matches) evaluation.need(match.node());
    if (!pass.ready(evaluation)) return;

    Hasher hasher;
    for (const graph::Edge match : matches)
        hasher.field(nodes.text(match.node())).update(bytes_of(nodes.fingerprint(match.node())));
    stored::ValueT value;
    value.digest = hasher.finish();
    nodes.succeed(evaluation, value);
}

std::string describe_absence(const Nodes& nodes, NodeId node) {
    const stored::Value& value = *nodes.value(node);
    const std::string_view explanation = view_of(value.explanation());
    if (value.miscased()) return std::string(explanation);
    if (value.type() == wire::EntryType::folder)
        return fmt::format("'{0}' is a folder; '{0}/' stands for all that is in it", nodes.text(node));
    return fmt::format("'{}' does not exist, and no rule builds it{}{}", nodes.text(node),
                       explanation.empty() ? "" : ": ", explanation);
}

}  // namespace kiln::build
