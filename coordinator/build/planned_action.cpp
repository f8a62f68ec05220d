#include "coordinator/build/planned_action.hpp"

#include "common/name.hpp"
#include "coordinator/build/name_nodes.hpp"
#include "coordinator/build/settings.hpp"
#include "coordinator/build/system_nodes.hpp"
#include "coordinator/build/tool_job.hpp"
#include "vfs/output_files.hpp"

#include <algorithm>
#include <ranges>

namespace kiln::build {

using wire::Presence;
using wire::QueryKind;

QueryKind query_kind_of(Kind kind) {
    switch (kind) {
        case Kind::folder: return QueryKind::listing;
        case Kind::glob: return QueryKind::glob;
        case Kind::system: return QueryKind::system;
        case Kind::system_listing: return QueryKind::system_listing;
        case Kind::library: return QueryKind::library;
        case Kind::sandbox: return QueryKind::sandbox;
        default: return QueryKind::file;
    }
}

bool is_quick(Kind kind) {
    return kind < Kind::name;
}

graph::Edges observations_of(const Nodes& nodes, NodeId action) {
    const stored::Action* recorded = nodes.action(action);
    return dependencies_in(nodes.view(action).edges())
        .last(recorded != nullptr ? recorded->observation_count() : 0);
}

std::shared_ptr<PlannedAction> PlannedAction::plan(Pass& pass, graph::Evaluation& evaluation,
                                                   const project::Derivation& derivation) {
    auto action = std::make_shared<PlannedAction>(pass, evaluation.node(), derivation);
    if (!action->need_static(evaluation, derivation)) return nullptr;
    if (derivation.rule->command.empty()) {
        action->plan_processor(derivation);
    } else {
        action->job.tool = std::make_unique<wire::ToolT>(
            make_tool(pass.workspace, action->platform_, derivation, action->job));
        action->job.tool->revision = static_cast<std::uint32_t>(pass.workspace.store.revision());
        action->program = pass.processors.host_of_tools();
        // Without one, it would run on this machine's system files.
        action->needs_sandbox = !pass.project.sysroot.empty();
    }
    return action;
}

void PlannedAction::plan_processor(const project::Derivation& derivation) {
    job.processor = rule_.processor.expand(derivation.bindings);
    processor_ = &pass_.processors.find(job.processor);
    job.settings = resolve_settings(processor_->description, rule_, derivation.bindings);
    program = processor_->program;
    // Only a process of its own can be measured and ended.
    limits.isolate = limits.isolate || processor_->description.isolate || limits.timeout_seconds > 0 ||
                     limits.memory_mib > 0;
    if (processor_->local_because.empty()) return;
    limits.remote = false;
    local_because = processor_->local_because;
}

PlannedAction::PlannedAction(Pass& pass, NodeId node, const project::Derivation& derivation)
    : pass_(pass), platform_(pass.platform_of(node)), rule_(*derivation.rule), node_(node) {
    limits = rule_.limits;
    family = &rule_;
    job.timeout_seconds = limits.timeout_seconds;
    job.memory_mib = limits.memory_mib;
    job.input = derivation.input;
    job.outputs = derivation.outputs();
}

bool PlannedAction::need_static(graph::Evaluation& evaluation, const project::Derivation& derivation) {
    const Nodes& nodes = pass_.nodes;
    const auto add_name = [&](const std::string& name) {
        const std::optional<NodeId> node = node_for(QueryKind::file, name);
        if (!node)
            throw Error("dependency cycle: {0} -> {0} (the rule at {1} needs its own output)", name,
                        derivation.rule->place);
        static_dependencies_.push_back(*node);
    };
    if (has_static_input()) add_name(job.input);
    // Otherwise every action that uses a tool not built yet would start, only to wait.
    if (const auto name = rule_.command.empty() ? std::nullopt : program_in_project(derivation))
        add_name(*name);
    const std::size_t first_need = static_dependencies_.size();
    for (const project::Pattern& need :
         rule_.packs_its_dependencies() ? std::span<const project::Pattern>() : rule_.needs) {
        if (need.is_glob()) {
            const std::string glob = project::Glob::normalize(need.expand_as_glob(derivation.bindings));
            static_dependencies_.push_back(nodes.get(Kind::contents, platform_, glob));
        } else {
            add_name(normalize_name(need.expand(derivation.bindings)));
        }
    }
    if (rule_.closure)
        static_dependencies_.push_back(nodes.get(Kind::closure, platform_, job.outputs.front()));
    for (const NodeId node : static_dependencies_) evaluation.need(node);
    if (!pass_.ready(evaluation)) return false;

    for (std::size_t i = 0; i < static_dependencies_.size(); ++i) {
        const NodeId node = static_dependencies_[i];
        if (nodes.kind(node) == Kind::contents) {
            for (const graph::Edge match : nodes.view(node).edges().subspan(2))
                job.needs.emplace_back(nodes.text(match.node()));
        } else if (nodes.kind(node) == Kind::closure) {
            job.closure.reset(nodes.value(node)->closure()->UnPack());
        } else if (!nodes.value(node)->present()) {
            throw Error("{}: cannot build '{}': {}", derivation.rule->place, job.outputs.front(),
                        describe_absence(nodes, node));
        } else if (i >= first_need) {
            job.needs.emplace_back(nodes.text(node));
        }
    }
    return true;
}

std::uint64_t PlannedAction::last_microseconds() const {
    const stored::Action* last = pass_.nodes.action(node_);
    return last != nullptr ? last->microseconds() : 0;
}

std::uint64_t PlannedAction::input_size() const {
    return (has_static_input() ? pass_.nodes.value(static_dependencies_.front())->size() : 0) +
           (job.closure ? pass_.nodes.value(static_dependencies_.back())->size() : 0);
}

bool PlannedAction::has_stand_ins() const {
    return job.closure && std::ranges::any_of(job.closure->members, [](const wire::MemberT& member) {
               return !member.stand_in.empty();
           });
}

execute::Duration PlannedAction::remaining_time(std::uint64_t elsewhere) const {
    // A megabyte a second is slow, so that a large new asset starts early.
    const std::uint64_t own = last_microseconds() > 0 ? last_microseconds()
                              : elsewhere > 0         ? elsewhere
                                                      : input_size();
    return execute::Duration(own) + pass_.path_times.after(pass_.nodes, node_);
}

void PlannedAction::make_estimate(std::uint64_t elsewhere) {
    const stored::Action* last = pass_.nodes.action(node_);
    estimate = {execute::Duration(last_microseconds() > 0 ? last_microseconds() : elsewhere),
                remaining_time(elsewhere), input_size()};
    if (last == nullptr) return;
    estimate.own_bytes += pass_.nodes.output_bytes(node_);
    estimate.last_worker = view_of(last->worker());
}

ActionKey PlannedAction::static_key(ActionKey::Marks recorded, bool is_last_run) const {
    ActionKey key(pass_.nodes, recorded, is_last_run);
    if (processor_ != nullptr) {
        key.add_job(*processor_, job, static_dependencies_);
    } else {
        key.add_job(tool_terms(pass_.project, rule_), job, static_dependencies_);
    }
    return key;
}

std::optional<NodeId> PlannedAction::node_for(QueryKind kind, std::string_view name) const {
    const Nodes& nodes = pass_.nodes;
    if (kind >= QueryKind::system && job.tool) return system_node(nodes, kind, name);
    if (kind == QueryKind::listing && name.empty()) return nodes.get(Kind::folder, name);
    if (kind >= QueryKind::system || !is_name(name)) throw Error("'{}' is not a name in the project", name);
    if (kind == QueryKind::listing) return nodes.get(Kind::folder, name);
    if (kind == QueryKind::glob) return nodes.get(Kind::glob, platform_, name);
    if (!vfs::is_declared_output(job.outputs, name)) return nodes.content(platform_, name);
    return name == job.input ? std::optional(nodes.get(Kind::source, name)) : std::nullopt;
}

std::optional<NodeId> PlannedAction::node_for(NodeId observed) const {
    const Kind kind = pass_.nodes.kind(observed);
    return kind == Kind::tool_set ? observed : node_for(query_kind_of(kind), pass_.nodes.text(observed));
}

void PlannedAction::submit(graph::Evaluation& evaluation, OnResume on_resume) {
    const std::shared_ptr<Unfinished> unfinished =
        job.tool || pass_.options.residence != nullptr ? pass_.unfinished.of(node_) : nullptr;
    std::optional<execute::Outcome> kept =
        unfinished ? std::exchange(unfinished->outcome, std::nullopt) : std::nullopt;
    if (unfinished) paused = std::exchange(unfinished->paused, nullptr);
    if (pass_.options.residence != nullptr)
        history = paused || kept ? unfinished->history
                                 : std::make_shared<RunHistory>(pass_.workspace.store.revision());
    auto on_outcome = [this, unfinished, on_resume = std::move(on_resume),
                       suspension = evaluation.suspend()](execute::Outcome given) mutable {
        const auto outcome = std::make_shared<execute::Outcome>(std::move(given));
        const auto resume = [this, outcome, on_resume = std::move(on_resume),
                             suspension = std::make_shared<graph::Suspension>(std::move(suspension))] {
            pass_.workspace.observer.stopped(pass_.name_of(node_));
            std::move(*suspension).resume([&](graph::Evaluation& resumed) {
                on_resume(resumed, std::move(*outcome));
            });
        };
        if (unfinished) {
            unfinished->paused = std::move(outcome->paused);
            unfinished->history = history;
        }
        if (!job.tool || outcome->result.report.status != wire::Status::succeeded) return resume();
        try {
            tool_set_ = tool_set_of(pass_, outcome->result.report.accesses);
        } catch (const Error& error) {
            outcome->result = worker::ActionResult::failure(error.what());
            return resume();
        }
        // An evaluation that had to wait for it would start again, and the result would be lost.
        pass_.evaluator.when_done(*tool_set_, node_, resume);
    };
    if (kept) return on_outcome(std::move(*kept));
    pass_.options.executor->execute(shared_from_this(), std::move(on_outcome));
}

bool PlannedAction::take_accesses(graph::Evaluation& evaluation, execute::Outcome& outcome) {
    const wire::ReportT& report = outcome.result.report;
    const bool is_old = history && history->begun_in() != pass_.workspace.store.revision() &&
                        report.status != wire::Status::pending;
    std::size_t round_start = evaluation.dependencies().size();
    // As when a record is compared: after a round that has changed, later ones may no longer be wanted.
    const auto end_round = [&] {
        if (!evaluation.ready()) {
            if (is_old) pass_.unfinished.of(node_)->outcome = std::move(outcome);
            return false;
        }
        const graph::Edges round =
            evaluation.dependencies().subspan(std::exchange(round_start, evaluation.dependencies().size()));
        return !is_old || !has_changed_under_run(round);
    };
    if (tool_set_) evaluation.need(*tool_set_);
    // A failed run has no tool set.
    for (const wire::QueryT& access :
         is_old && !tool_set_ ? std::span(report.accesses) : std::span<const wire::QueryT>()) {
        if (access.kind >= QueryKind::system && job.tool)
            evaluation.need(system_node(pass_.nodes, access.kind, access.name));
    }
    for (const wire::QueryT& access : report.accesses) {
        if (access.kind >= QueryKind::system) continue;
        if (access.starts_round && !end_round()) return false;
        if (const std::optional<NodeId> node = node_for(access.kind, access.name)) evaluation.need(*node);
    }
    return end_round() && pass_.ready(evaluation) && report.status != wire::Status::pending;
}

bool PlannedAction::has_changed_under_run(graph::Edges observed) const {
    return std::ranges::any_of(observed, [this](graph::Edge edge) {
        const NodeId node = edge.node();
        if (pass_.evaluator.phase(node) == graph::Phase::failed) return true;
        // The set itself may be new, since it is made from the run's report.
        if (pass_.nodes.kind(node) == Kind::tool_set)
            return has_changed_under_run(pass_.nodes.view(node).edges());
        return pass_.workspace.store.changed_at(node) > history->seen_in(node);
    });
}

void PlannedAction::ask(std::vector<wire::QueryT> queries, OnAnswers on_answers) {
    // Answers when the last holder lets go: this call, or the last node that it waits for.
    struct Batch {
        const PlannedAction& action;
        std::vector<wire::QueryT> queries;
        std::vector<std::optional<NodeId>> nodes;
        OnAnswers on_answers;
        std::atomic<std::size_t> holders = 1;

        void release() {
            if (--holders > 0) return;
            std::vector<wire::AnswerT> answers;
            answers.reserve(queries.size());
            for (std::size_t i = 0; i < queries.size(); ++i) {
                answers.push_back(action.answer(queries[i], nodes[i]));
                if (action.history && nodes[i] && answers.back().presence != Presence::pending)
                    action.history->note_answer(*nodes[i], action.pass_.workspace.store.revision());
            }
            on_answers(std::move(answers));
        }
    };
    std::vector<std::optional<NodeId>> nodes;
    nodes.reserve(queries.size());
    for (const wire::QueryT& query : queries) nodes.push_back(node_for(query.kind, query.name));
    const auto batch =
        std::make_shared<Batch>(*this, std::move(queries), std::move(nodes), std::move(on_answers));
    for (const std::optional<NodeId>& node : batch->nodes) {
        if (!node || pass_.evaluator.try_now(*node, node_) || !is_quick(pass_.nodes.kind(*node))) continue;
        ++batch->holders;
        pass_.evaluator.when_done(*node, node_, [batch] { batch->release(); });
    }
    batch->release();
}

std::vector<wire::AnswerT> PlannedAction::expected_answers() {
    // A pack is sure to read all of its closure.
    const std::size_t limit = 4096 + (rule_.packs_its_dependencies() ? job.closure->members.size() : 0);
    const Nodes& nodes = pass_.nodes;
    std::vector<wire::AnswerT> answers;
    const auto add = [&](std::optional<NodeId> node) {
        // A host remembers what is in a tool's set from its first action on.
        if (!node || answers.size() == limit || nodes.kind(*node) == Kind::tool_set) return;
        // Only sources are examined on a guess: building an output that is no longer wanted could fail.
        const Kind kind = nodes.kind(*node);
        if (!(is_quick(kind) ? pass_.evaluator.try_now(*node, node_) : pass_.evaluator.is_done(*node)))
            return;
        answers.push_back(answer(wire::query(query_kind_of(kind), std::string(nodes.text(*node))), node));
    };
    for (const std::string_view name : wire::given_names(job) | std::views::take(limit))
        add(node_for(QueryKind::file, name));
    for (const graph::Edge observed : observations_of(nodes, node_)) add(node_for(observed.node()));
    return answers;
}

std::vector<Content> PlannedAction::large_inputs() {
    constexpr std::size_t most_examined = 256;
    const Nodes& nodes = pass_.nodes;
    std::vector<Content> inputs;
    std::size_t examined = 0;
    const auto add = [&](NodeId node) {
        const Kind kind = nodes.kind(node);
        if ((kind == Kind::source || kind == Kind::name) &&
            pass_.evaluator.phase(node) == graph::Phase::succeeded &&
            nodes.value(node)->size() >= execute::large_file_size)
            inputs.push_back(content_of(*nodes.value(node)));
        return ++examined < most_examined;
    };
    for (const NodeId node : static_dependencies_) {
        if (!add(node)) return inputs;
        if (nodes.kind(node) != Kind::contents) continue;
        for (const graph::Edge match : nodes.view(node).edges()) {
            if (!add(match.node())) return inputs;
        }
    }
    for (const graph::Edge observed : observations_of(nodes, node_)) {
        if (!add(observed.node())) break;
    }
    return inputs;
}

void PlannedAction::started(std::string_view worker) {
    if (pass_.critical_path) pass_.critical_path->note_start(node_);
    pass_.workspace.observer.started(pass_.name_of(node_), worker);
}

wire::AnswerT PlannedAction::answer(const wire::QueryT& query, std::optional<NodeId> node) const {
    const Nodes& nodes = pass_.nodes;
    wire::AnswerT answer;
    answer.kind = query.kind;
    answer.name = query.name;
    answer.presence = Presence::present;
    if (!node) {
        answer.presence = Presence::absent;
    } else if (!pass_.evaluator.is_done(*node) ||
               (pass_.evaluator.phase(*node) == graph::Phase::failed && pass_.gives_way())) {
        answer.presence = Presence::pending;
    } else if (pass_.evaluator.phase(*node) == graph::Phase::failed) {
        answer.presence = Presence::refused;
        answer.problem = pass_.failures.find(*node).message;
    } else if (query.kind == QueryKind::listing) {
        const project::Folder folder = nodes.folder(*node);
        for (std::size_t i = 0; i < folder.size(); ++i) {
            // Whatever walks the tree would never come back from it.
            if (folder[i].kind == project::EntryKind::looping_folder) continue;
            answer.names.push_back(std::string(folder[i].name) + (folder[i].is_file() ? "" : "/"));
        }
        if (!nodes.has(*node, flag::stamped) && platform_.has_folder_outputs &&
            project::may_be_derived(platform_, query.name + '/'))
            answer.problem = fmt::format(
                "the folder output '{}/' was listed as empty; to see its files, add it to `needs`",
                query.name);
    } else if (query.kind == QueryKind::glob) {
        for (const graph::Edge match : links_in(nodes.view(*node).edges()))
            answer.names.emplace_back(nodes.text(match.node()));
    } else if (const stored::Value& value = *nodes.value(*node); query.kind == QueryKind::system_listing) {
        if (value.entries() == nullptr) return answer;
        for (const flatbuffers::String* entry : *value.entries()) answer.names.push_back(entry->str());
    } else if (!value.present()) {
        // Tools try many spellings on purpose, so for them it is only worth a warning.
        answer.presence = value.miscased() && !job.tool ? Presence::refused : Presence::absent;
        answer.type = value.type();
        if (value.miscased()) answer.problem = view_of(value.explanation());
    } else if (query.kind != QueryKind::file && value.type() != wire::EntryType::file) {
        answer.type = value.type();
        answer.target = view_of(value.target());
    } else {
        answer.type = wire::EntryType::file;
        answer.modified_ns = value.modified_ns();
        const Content content = content_of(value);
        answer.digest = content.digest;
        answer.size = content.size;
        answer.executable = content.executable;
        answer.path = pass_.workspace.path_of(*node);
        // A stamp that is not this one file's only makes the reader hash it.
        answer.stamp = static_cast<std::uint64_t>(nodes.stamp(*node));
    }
    return answer;
}

}  // namespace kiln::build
