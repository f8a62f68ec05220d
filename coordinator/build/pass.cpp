#include "coordinator/build/pass.hpp"

#include "coordinator/build/closure_node.hpp"
#include "coordinator/build/name_nodes.hpp"
#include "coordinator/build/outside_world.hpp"
#include "coordinator/build/plugin_nodes.hpp"
#include "coordinator/build/source_nodes.hpp"
#include "coordinator/build/system_nodes.hpp"
#include "coordinator/project/resolver.hpp"

#include <algorithm>

namespace kiln::build {
namespace {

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
    if (options.residence != nullptr) options.residence->began(*this);
    has_begun_ = true;
}

Pass::~Pass() {
    wait_for_cache();
    if (options.residence != nullptr) options.residence->ended(*this);
}

void Pass::run() {
    evaluator.run();
    if (is_cut_short_) throw SetAside();
}

void Pass::take_in_settled() {
    if (options.residence == nullptr) return;
    for (std::size_t next = 0; next < reach.done().size();
         ++next) {  // NOLINT(modernize-loop-convert): it grows
        const NodeId node = reach.done()[next];
        if (evaluator.phase(node) == graph::Phase::failed && options.executor != nullptr) continue;
        const graph::Edges edges = nodes.view(node).edges();
        for (const graph::Edge edge : follows_links_of(node) ? edges : dependencies_in(edges)) {
            const bool is_known = options.residence->standings[edge.node()] != Standing::unknown;
            if (is_known && evaluator.take_as_succeeded(edge.node(), node)) reach.add(edge.node(), false);
        }
    }
}

void Pass::for_each_done(const std::function<void(NodeId)>& visit) const {
    if (options.residence != nullptr) return std::ranges::for_each(reach.done(), visit), void();
    for (std::uint32_t number = 0; number < workspace.store.size(); ++number) {
        if (evaluator.is_done(NodeId{number})) visit(NodeId{number});
    }
}

bool Pass::gives_way() {
    if (options.residence == nullptr || !has_begun_ || !options.residence->is_set_aside()) return false;
    return is_cut_short_ = true;
}

bool Pass::follows_links_of(NodeId node) const {
    return nodes.kind(node) == Kind::target_glob ||
           (options.follows_runtime_dependencies && nodes.has(node, flag::action));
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
    return gives_way() || wants_retry_;
}

bool Pass::is_settled(NodeId node) const {
    if (options.residence == nullptr || options.offers_kept_results) return false;
    const Standing standing = options.residence->standings[node];
    return standing == Standing::whole ||
           (standing == Standing::current && !options.follows_runtime_dependencies &&
            nodes.kind(node) != Kind::target_glob);
}

bool Pass::still_holds(NodeId node) {
    if ((options.checks || options.shell || options.offers_kept_results) && nodes.has(node, flag::action))
        return false;
    return (options.residence != nullptr && options.residence->standings[node] != Standing::unknown) ||
           looks_unchanged(workspace, node);
}

void Pass::compute(graph::Evaluation& evaluation) {
    if (gives_way()) {
        failures.add(evaluation.node(), {"", evaluation.node()});
        return evaluation.fail();
    }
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
    if (activities[node] >= Activity::queued) unfinished.drop(node);
    if (critical_path) critical_path->note_end(node);
    if (options.residence != nullptr) reach.add(node, true);
    const graph::Edges links = follows_links_of(node) ? links_in(nodes.view(node).edges()) : graph::Edges();
    if (!links.empty() && !gives_way()) evaluator.want(links, node);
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
    for (const std::string& folder : workspace.caches_in_project(workspace.preferences)) hasher.field(folder);
    stored::ValueT value;
    value.digest = hasher.finish();
    nodes.succeed(evaluation, value);
}

void Pass::record_failure(NodeId node, Failure failure, std::span<const wire::LogLineT> log,
                          Verdict verdict) {
    failures.add(node, std::move(failure));
    if (options.residence != nullptr) reach.add(node, false);
    if (!is_action(node)) return;
    if (is_cut_short_) verdict = Verdict::postponed;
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
