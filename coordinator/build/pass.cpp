#include "coordinator/build/pass.hpp"

#include "coordinator/build/closure_node.hpp"
#include "coordinator/build/name_nodes.hpp"
#include "coordinator/build/plugin_nodes.hpp"
#include "coordinator/build/source_nodes.hpp"
#include "coordinator/build/system_nodes.hpp"
#include "coordinator/project/resolver.hpp"

#include <algorithm>

namespace kiln::build {
namespace {

Stamp stamp_of(const std::optional<FileStatus>& status) {
    return status ? status->stamp : Stamp::untrusted;
}

const char* stage_of(Kind kind) {
    switch (kind) {
        case Kind::folder:
        case Kind::system_listing: return "list";
        case Kind::source:
        case Kind::program_file:
        case Kind::system: return "hash";
        case Kind::name: return "plan";
        default: return "resolve";
    }
}

// The end of what a tool or a host printed, which is usually where it says what went wrong.
std::string_view last_lines(std::string_view text) {
    constexpr int max_lines = 15;
    constexpr std::size_t max_size = 3000;
    std::size_t start = text.size();
    for (int line = 0; line < max_lines && start > 0 && start != std::string_view::npos; ++line)
        start = text.rfind('\n', start - 1);
    if (start != std::string_view::npos) text.remove_prefix(start + 1);
    return text.substr(text.size() - std::min(text.size(), max_size));
}

}  // namespace

Pass::Pass(Workspace& opened, PassOptions chosen, Activities& lasting)
    : workspace(opened),
      options(std::move(chosen)),
      activities(lasting),
      evaluator(opened.store, *this, opened.pool) {
    workspace.store.begin_revision();
    processors.load(*this);
    // Nearly everything depends on this, so it is better done before than waited for.
    evaluator.try_now(config, graph::no_node);
}

Pass::~Pass() {
    wait_for_cache();
}

Throttle& Pass::throttle_for(const project::Rule& rule) {
    const project::Limits& limits = rule.limits;
    if (limits.remote && limits.pool.empty() && limits.labels.empty()) return common_throttle_;
    const std::scoped_lock lock(mutex_);
    return other_throttles_[{limits.remote, limits.pool, limits.labels}];
}

void Pass::wait_for_cache() const {
    constexpr std::chrono::seconds noticeable(2);
    if (options.cache == nullptr) return;
    if (const std::size_t left = options.cache->wait_for_background(noticeable))
        workspace.observer.note(fmt::format("storing {} more in the cache", left));
    while (options.cache->wait_for_background(noticeable) > 0) {
    }
}

NodeId Pass::want_target(const project::Platform& platform, std::string target) {
    // A folder output may be named without its slash.
    if (platform.has_folder_outputs && !project::Glob::is_glob(target) &&
        !project::may_be_derived(platform, target) && project::may_be_derived(platform, target + '/')) {
        target += "/**";
    }
    const NodeId node =
        nodes.get(project::Glob::is_glob(target) ? Kind::target_glob : Kind::name, platform, target);
    evaluator.want(node, graph::no_node);
    return node;
}

const project::Platform& Pass::platform_of(NodeId node) const {
    return *std::ranges::find(project.platforms, nodes.platform(node), &project::Platform::name);
}

bool Pass::is_action(NodeId node) const {
    return evaluator.phase(node) == graph::Phase::succeeded ? nodes.has(node, flag::action)
                                                            : activities[node] != Activity::none;
}

bool Pass::ready(graph::Evaluation& evaluation) {
    if (!evaluation.ready()) return false;
    const std::optional<NodeId> failed = evaluation.failed_dependency();
    if (!failed) return true;

    const NodeId node = evaluation.node();
    Failure failure = failures.find(*failed);
    const bool is_skipped = is_action(failure.origin);
    // An action answers for a source that it cannot use.
    if (is_action(node) && !is_skipped) failure.origin = node;
    const std::vector log = {wire::log_line(wire::Level::error, failure.message)};
    record_failure(node, std::move(failure), log, is_skipped ? Verdict::skipped : Verdict::failed);
    evaluation.fail();
    return false;
}

void Pass::fail(graph::Evaluation& evaluation, std::span<const wire::LogLineT> log, Verdict verdict) {
    std::string message;
    for (const wire::LogLineT& line : log) {
        if (line.level == wire::Level::error)
            message.append(message.empty() ? "" : "\n").append(format_log_line(line, false));
    }
    const auto is_printed = [](const wire::LogLineT& line) {
        return line.level == wire::Level::note && line.file.empty();
    };
    const auto backwards = std::views::reverse(log);
    if (const auto printed = std::ranges::find_if(backwards, is_printed); printed != backwards.end())
        message.append("\n").append(last_lines(printed->message));
    record_failure(evaluation.node(), {std::move(message), evaluation.node()}, log, verdict);
    evaluation.fail();
}

void Pass::fail(graph::Evaluation& evaluation, std::string message) {
    fail(evaluation, std::vector{wire::log_line(wire::Level::error, std::move(message))});
}

void Pass::warn_once(const std::string& topic, const std::string& message) {
    const std::scoped_lock lock(mutex_);
    if (warned_.insert(topic).second) workspace.observer.warn(message);
}

bool Pass::retry(const std::optional<std::string>& blocked_path) {
    const std::scoped_lock lock(mutex_);
    if (blocked_path) blocked_paths_.push_back(*blocked_path);
    wants_retry_ = !options.is_last;
    return wants_retry_;
}

bool Pass::still_holds(NodeId node) {
    const state::NodeView view = nodes.view(node);
    const std::uint8_t flags = view.record.flags;
    Stamp now = Stamp::untrusted;
    switch (static_cast<Kind>(view.record.kind)) {
        case Kind::config:
        case Kind::sandbox:
        case Kind::failure: return false;
        case Kind::folder:
        case Kind::source:
            if ((flags & flag::stamped) == 0) return true;
            now = stamp_of(workspace.sources.status(view.name()));
            break;
        case Kind::program_file: now = stamp_of(status_of(view.name().data())); break;
        case Kind::plugin: now = library_search_stamp(project); break;
        case Kind::system:
            if ((flags & flag::stamped) == 0) return true;
            now = workspace.system.examine(view.name()).stamp;
            break;
        case Kind::system_listing:
            if ((flags & flag::stamped) == 0) return true;
            now = workspace.system.listing_stamp(view.name());
            break;
        case Kind::name: {
            if ((flags & flag::action) == 0) return true;
            if (options.checks || options.shell || options.offers_kept_results) return false;
            const OutputTree& tree = workspace.tree_for((flags & flag::intermediate) != 0);
            now = (flags & flag::several_outputs) != 0 ? tree.stamp_of(workspace.outputs_of(node, false))
                                                       : tree.stamp_of(view.name());
            break;
        }
        case Kind::closure: return (flags & flag::provisional) == 0;
        case Kind::library:
        case Kind::open_reference:
        case Kind::tool_set:
        case Kind::glob:
        case Kind::target_glob:
        case Kind::contents: return true;
    }
    return now != Stamp::untrusted && now == Stamp{view.record.stamp};
}

void Pass::compute(graph::Evaluation& evaluation) {
    const trace::Span span(stage_of(nodes.kind(evaluation.node())),
                           trace::is_on() ? nodes.text(evaluation.node()) : "");
    try {
        switch (nodes.kind(evaluation.node())) {
            case Kind::config: return compute_config(evaluation);
            case Kind::folder: return compute_folder(*this, evaluation);
            case Kind::source: return compute_source(*this, evaluation);
            case Kind::program_file: return compute_program_file(*this, evaluation);
            case Kind::plugin: return compute_plugin(*this, evaluation);
            case Kind::system: return compute_system(*this, evaluation);
            case Kind::system_listing: return compute_system_listing(*this, evaluation);
            case Kind::library: return compute_library(*this, evaluation);
            case Kind::sandbox: return compute_sandbox(*this, evaluation);
            case Kind::tool_set: return compute_tool_set(*this, evaluation);
            case Kind::name: return compute_name(*this, evaluation);
            case Kind::failure: throw std::logic_error("a failure's node was evaluated");
            case Kind::glob:
            case Kind::target_glob: return compute_glob(*this, evaluation);
            case Kind::contents: return compute_contents(*this, evaluation);
            case Kind::closure: return compute_closure(*this, evaluation);
            case Kind::open_reference: return nodes.succeed(evaluation, {});
        }
    } catch (const Error& error) {
        fail(evaluation, error.what());
    }
}

void Pass::succeeded(NodeId node) {
    const state::NodeView view = nodes.view(node);
    if (activities[node] >= Activity::queued) unfinished.drop(node);
    if (critical_path) critical_path->note_end(node);
    const bool is_target = view.record.kind == static_cast<std::uint8_t>(Kind::target_glob);
    if (is_target || ((view.record.flags & flag::action) != 0 && options.follows_runtime_dependencies)) {
        evaluator.want(links_in(view.edges()), node);
    }
}

void Pass::found_cycle(std::span<const NodeId> members, std::span<const NodeId> loop) {
    constexpr std::size_t max_shown = 40;
    std::vector<std::string> labels;
    for (const NodeId node : loop.first(std::min(loop.size(), max_shown)))
        labels.push_back(nodes.label(node));
    labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
    if (loop.size() > max_shown) labels.push_back(fmt::format("({} more)", loop.size() - max_shown));
    std::string message = "dependency cycle: ";
    for (const std::string& label : labels) message += label + " -> ";
    message += labels.front();

    for (const NodeId member : members) {
        if (nodes.has(member, flag::action) && activities[member] == Activity::none)
            activities[member] = Activity::examined;
    }
    const auto first_action =
        std::ranges::find_if(members, [this](NodeId member) { return is_action(member); });
    const std::vector log = {wire::log_line(wire::Level::error, message)};
    for (const NodeId member : members) {
        const NodeId origin = is_action(member) || first_action == members.end() ? member : *first_action;
        record_failure(member, {message, origin}, log, Verdict::failed);
    }
}

// Any change here makes every node compute again, but only actions whose keys differ run.
void Pass::compute_config(graph::Evaluation& evaluation) {
    Hasher hasher;
    hasher.field(KILN_VERSION).field(project.text_digest.bytes()).field(processors.digest().bytes());
    hasher.field(workspace.layout.state());
    hasher.field(project.sysroot);
    for (const std::string& root : workspace.system.roots()) hasher.field(root);
    for (const std::string& folder : workspace.caches_in_project()) hasher.field(folder);
    stored::ValueT value;
    value.digest = hasher.finish();
    nodes.succeed(evaluation, value);
}

void Pass::record_failure(NodeId node, Failure failure, std::span<const wire::LogLineT> log,
                          Verdict verdict) {
    failures.add(node, std::move(failure));
    if (!is_action(node)) return;
    unfinished.drop(node);
    if (options.executor != nullptr) {
        activities[node] = Activity::examined;
        workspace.observer.ended({.action = name_of(node), .verdict = verdict, .log = log});
    } else if (options.follows_runtime_dependencies) {
        // A dry run cannot know what the action will want, so it goes by what it wanted last time.
        evaluator.want(nodes.view(node).edges(), node);
    }
}

}  // namespace kiln::build
