#include "coordinator/build/action_result.hpp"

#include "common/name.hpp"
#include "coordinator/build/history.hpp"
#include "vfs/output_files.hpp"

#include <algorithm>
#include <ctime>

namespace kiln::build {

std::optional<std::string> find_problem(const wire::JobT& job, const Result& result) {
    const std::vector<wire::OutputT>& files = result.files;
    const auto is_declared = [&](const wire::OutputT& file) {
        return vfs::is_declared_output(job.outputs, file.name);
    };
    if (std::ranges::adjacent_find(files, std::greater_equal(), &wire::OutputT::name) != files.end() ||
        !std::ranges::all_of(files, is_declared) ||
        !std::ranges::all_of(result.runtime_dependencies, is_name)) {
        return "the result names files that it may not";
    }
    for (const std::string& name : job.outputs) {
        if (!name.ends_with('/') && !std::ranges::binary_search(files, name, {}, &wire::OutputT::name))
            return fmt::format("the processor did not write its output '{}'", name);
    }
    return std::nullopt;
}

std::uint8_t flags_for(const OutputSet& outputs, const project::Rule& rule) {
    return static_cast<std::uint8_t>(flag::action | flag::derived |
                                     (outputs.is_single_file() ? 0 : flag::several_outputs) |
                                     (rule.intermediate ? flag::intermediate : 0));
}

bool publish(Pass& pass, graph::Evaluation& evaluation, const PlannedAction& action, Result result,
             std::size_t first_observation) {
    const Nodes& nodes = pass.nodes;
    const NodeId node = action.node();
    const trace::Span span("publish", action.job.outputs.front());
    const bool is_intermediate = action.rule().intermediate;
    OutputSet outputs{nodes.platform(node), action.job.outputs, std::move(result.files)};
    const bool is_listed =
        nodes.action(node) != nullptr && nodes.has(node, flag::intermediate) == is_intermediate;
    Stamp stamp = Stamp::untrusted;
    try {
        stamp = pass.workspace.tree_for(is_intermediate)
                    .publish(outputs, is_listed ? pass.workspace.outputs_of(node).paths()
                                                : std::vector<std::string>());
    } catch (const Blocked& blocked) {
        pass.fail(evaluation, std::vector{wire::log_line(wire::Level::error, blocked.what())},
                  pass.retry(blocked.path()) ? Verdict::postponed : Verdict::failed);
        return false;
    }

    stored::ActionT& record = *result.record;
    ActionKey key = action.static_key();
    record.static_key = key.digest();
    const graph::Edges observed = evaluation.dependencies().subspan(first_observation);
    for (const graph::Edge edge : observed) key.add_node(edge.node());
    record.key = key.digest();
    record.marks = key.marks();
    record.observation_count = static_cast<std::uint32_t>(observed.size());
    record.static_count = static_cast<std::uint32_t>(action.static_count());
    record.maker = action.job.tool ? action.job.tool->arguments.front() : action.job.processor;
    record.finished_at = std::time(nullptr);

    stored::ValueT value;
    const auto first = std::ranges::find(outputs.files, outputs.declared.front(), &wire::OutputT::name);
    if (first != outputs.files.end()) value = file_value({first->digest, first->size, first->executable});
    if (!outputs.is_single_file()) {
        record.declared = outputs.declared;
        record.files = std::move(outputs.files);
        for (wire::OutputT& file : record.files) file.path = {};
    }
    value.action = std::move(result.record);

    const project::Platform& platform = pass.platform_of(node);
    for (const std::string& name : result.runtime_dependencies)
        evaluation.link(nodes.runtime_dependency(platform, name));
    forget_failure(pass.workspace, node);
    // The nodes of its other outputs must look again; each then says whether it has really changed.
    nodes.succeed(evaluation, value, flags_for(outputs, action.rule()), stamp, !outputs.is_single_file());
    pass.activities[node] = result.activity;
    pass.path_times.count_work(record.microseconds);
    pass.workspace.observer.ended(
        {pass.name_of(node), result.activity == Activity::cached ? Verdict::cached : Verdict::ran, record.log,
         record.worker, std::chrono::microseconds(record.microseconds)});
    return true;
}

std::optional<std::string> find_difference(const Nodes& nodes, NodeId action, const Result& result) {
    const std::vector<wire::OutputT> recorded = nodes.output_files(action);
    const auto identity = [](const wire::OutputT& file) {
        return std::tie(file.name, file.digest, file.executable);
    };
    const auto [first, second] = std::ranges::mismatch(recorded, result.files, {}, identity, identity);
    if (first != recorded.end() && second != result.files.end() && first->name == second->name)
        return fmt::format("two runs gave different bytes for '{}'", first->name);
    if (first != recorded.end() || second != result.files.end()) {
        const bool is_first =
            second == result.files.end() || (first != recorded.end() && first->name < second->name);
        return fmt::format("only one of two runs wrote '{}'", is_first ? first->name : second->name);
    }
    const auto name_of = [&](graph::Edge link) { return nodes.text(link.node()); };
    if (!std::ranges::equal(links_in(nodes.view(action).edges()), result.runtime_dependencies, {}, name_of))
        return "two runs gave different runtime dependencies";
    return std::nullopt;
}

}  // namespace kiln::build
