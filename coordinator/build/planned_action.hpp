// An action whose static dependencies are ready. While it runs, this answers its questions from the graph.
#pragma once

#include "coordinator/build/action_key.hpp"
#include "coordinator/build/pass.hpp"
#include "coordinator/build/run_history.hpp"
#include "coordinator/project/resolver.hpp"

namespace kiln::build {

class PlannedAction final : public execute::Action, public std::enable_shared_from_this<PlannedAction> {
public:
    using OnResume = std::function<void(graph::Evaluation&, execute::Outcome)>;

    // Null if the evaluation has failed, or must wait.
    static std::shared_ptr<PlannedAction> plan(Pass& pass, graph::Evaluation& evaluation,
                                               const project::Derivation& derivation);

    PlannedAction(Pass& pass, NodeId node, const project::Derivation& derivation);

    NodeId node() const { return node_; }
    const project::Rule& rule() const { return rule_; }
    std::size_t static_count() const { return static_dependencies_.size(); }
    // Whether a placeholder stands for something in its closure.
    bool has_stand_ins() const;
    // The static part of the key, ready to compare with a recorded one.
    ActionKey static_key(ActionKey::Marks recorded = {}, bool is_last_run = true) const;
    // 0 if it has not run.
    std::uint64_t last_microseconds() const;
    // For the scheduler, from its last run, or else `elsewhere`, or else the size of its input.
    execute::Duration remaining_time(std::uint64_t elsewhere) const;
    void make_estimate(std::uint64_t elsewhere);

    // Nothing for what the action never sees: an earlier version of its own outputs.
    // Throws an Error if the query is malformed.
    std::optional<NodeId> node_for(wire::QueryKind kind, std::string_view name) const;
    // The same, for what a recorded run observed, perhaps on another platform.
    std::optional<NodeId> node_for(NodeId observed) const;

    // Suspends the evaluation while the action runs.
    void submit(graph::Evaluation& evaluation, OnResume on_resume);
    // Makes what a run asked for dependencies. Returns false if the evaluation has failed, or is to start
    // again: at once, or when what the run waits for is done.
    bool take_accesses(graph::Evaluation& evaluation, execute::Outcome& outcome);

    void ask(std::vector<wire::QueryT> queries, OnAnswers on_answers) override;
    std::vector<wire::AnswerT> expected_answers() override;
    std::vector<Content> large_inputs() override;
    void started(std::string_view worker) override;

    // Once it is submitted in a residence. The executor replaces it if it has a run that an earlier pass
    // began.
    std::shared_ptr<RunHistory> history;

private:
    bool has_static_input() const { return !job.input.empty() && !rule_.packs_its_dependencies(); }
    std::uint64_t input_size() const;
    bool has_changed_under_run(graph::Edges observed) const;
    bool need_static(graph::Evaluation& evaluation, const project::Derivation& derivation);
    void plan_processor(const project::Derivation& derivation);
    wire::AnswerT answer(const wire::QueryT& query, std::optional<NodeId> node) const;

    Pass& pass_;
    const project::Platform& platform_;
    const project::Rule& rule_;
    NodeId node_;
    const Processor* processor_ = nullptr;
    std::vector<NodeId> static_dependencies_;
    std::optional<NodeId> tool_set_;  // Of the run that has just succeeded
};

wire::QueryKind query_kind_of(Kind kind);
// These never wait for an action.
bool is_quick(Kind kind);

// The dependencies that an action's recorded run discovered.
graph::Edges observations_of(const Nodes& nodes, NodeId action);

}  // namespace kiln::build
