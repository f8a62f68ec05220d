#include "coordinator/build/action_node.hpp"

#include "common/name.hpp"
#include "common/scope_exit.hpp"
#include "coordinator/build/planned_action.hpp"
#include "vfs/output_files.hpp"

#include <algorithm>
#include <ctime>

namespace kiln::build {
namespace {

using graph::Evaluation;
using std::chrono::microseconds;
using wire::Status;

// A new result, from a run or from a twin.
struct Result {
    std::vector<wire::OutputT> files;  // Staged
    std::vector<std::string> runtime_dependencies;
    std::unique_ptr<stored::ActionT> record = std::make_unique<stored::ActionT>();
    Activity activity = Activity::ran;
};

// Cheap to copy, so that it can follow the action to the executor and back.
class ActionNode {
public:
    ActionNode(Pass& pass, std::shared_ptr<PlannedAction> action) : pass_(pass), action_(std::move(action)) {}

    void compute(Evaluation& evaluation) {
        const NodeId node = action_->node();
        reason_ = first_build_reason;
        if (nodes().action(node) != nullptr &&
            (!compare(evaluation, node, reason_) || try_to_keep(evaluation)))
            return;
        const bool was_queued = std::exchange(pass_.activities[node], Activity::queued) == Activity::queued;
        if (pass_.options.executor == nullptr) return pass_.fail(evaluation, reason_);

        if (!was_queued) {
            const stored::Action* last = nodes().action(node);
            observer().queued(pass_.name_of(node), microseconds(last != nullptr ? last->microseconds() : 0));
        }
        if (!pass_.throttle.has_room(evaluation)) return;
        action_->staging = tree().new_staging();
        if (pass_.options.platforms.size() == 1 || wins_turn(evaluation)) submit(evaluation);
    }

private:
    const Nodes& nodes() const { return pass_.nodes; }
    Observer& observer() const { return pass_.workspace.observer; }
    OutputTree& tree() const { return pass_.workspace.tree_for(action_->is_intermediate()); }

    std::uint8_t flags_for(const OutputSet& outputs) const {
        return static_cast<std::uint8_t>(flag::action | flag::derived |
                                         (outputs.is_single_file() ? 0 : flag::several_outputs) |
                                         (action_->is_intermediate() ? flag::intermediate : 0));
    }

    // Compares the key of a recorded run with what it would be now, taking on that run's observations as
    // dependencies. They are checked a round at a time: after one that differs, later ones may no longer
    // be wanted. Returns false if the evaluation has failed or must wait.
    bool compare(Evaluation& evaluation, NodeId recorded, std::string& difference) {
        const stored::Action& record = *nodes().action(recorded);
        static_count_ = evaluation.dependencies().size();
        ActionKey key = action_->static_key(&record);
        for (graph::Edges rest = observations_of(nodes(), recorded);
             !rest.empty() && key.difference().empty();) {
            const std::size_t round_start = evaluation.dependencies().size();
            const graph::Edges round = first_round(rest);
            rest = rest.subspan(round.size());
            for (const graph::Edge edge : round) {
                if (const std::optional<NodeId> now = action_->node_for(edge.node())) evaluation.need(*now);
            }
            if (!pass_.ready(evaluation)) return false;
            for (const graph::Edge edge : evaluation.dependencies().subspan(round_start))
                key.add_node(edge.node());
        }
        difference = key.difference();
        if (difference.empty() && key.digest() != flatbuffers::UnPack(*record.key()))
            difference = "what it depends on changed";
        if (!difference.empty()) evaluation.rewind(static_count_);
        return true;
    }

    // After a comparison with the node's own record.
    bool try_to_keep(Evaluation& evaluation) {
        if (!reason_.empty()) return false;
        const NodeId node = action_->node();
        const OutputSet outputs = pass_.workspace.outputs_of(node);
        OutputTree::Check check{.stamp = tree().stamp_of(outputs)};
        if (nodes().has(node, flag::intermediate) != action_->is_intermediate()) {
            check.damage = "its rule's `intermediate` changed";
        } else if (check.stamp == Stamp::untrusted || check.stamp != nodes().stamp(node)) {
            check = tree().check(outputs);
        }
        if (!check.damage.empty()) {
            reason_ = std::move(check.damage);
            evaluation.rewind(static_count_);
            return false;
        }
        for (const graph::Edge link : links_in(nodes().view(node).edges())) evaluation.link(link.node());
        nodes().keep(evaluation, flags_for(outputs), check.stamp);
        return true;
    }

    // Returns true if this action is the one to run. Otherwise the evaluation is over for now.
    bool wins_turn(Evaluation& evaluation) {
        const Digest static_key = action_->static_key(nullptr).digest();
        for (std::size_t compared = 0;; ++compared) {
            const Twins::Turn turn = pass_.twins.take_turn(static_key, compared, evaluation);
            if (turn.step == Twins::Turn::lead) leading_ = static_key;
            if (turn.step != Twins::Turn::compare) return leading_.has_value();
            std::string difference;
            if (!compare(evaluation, turn.twin, difference) ||
                (difference.empty() && try_to_reuse(evaluation, turn.twin)))
                return false;
        }
    }

    bool try_to_reuse(Evaluation& evaluation, NodeId twin) {
        const OutputSet original = pass_.workspace.outputs_of(twin);
        const OutputTree& source = pass_.workspace.tree_for(nodes().has(twin, flag::intermediate));
        vfs::OutputFiles copies(action_->job.outputs, tree().new_staging());
        for (const wire::OutputT& file : original.files) {
            const std::string path = source.path_of(join_path(original.platform, file.name));
            if (!status_of(path.c_str())) break;
            File::open(path).read_pieces([&](std::string_view piece) { copies.append(file.name, piece); });
            if (file.executable) copies.make_executable(file.name);
        }
        Result result{.files = copies.take(), .activity = Activity::cached};
        if (!std::ranges::equal(result.files, original.files, {}, &wire::OutputT::digest,
                                &wire::OutputT::digest)) {
            evaluation.rewind(static_count_);
            return false;
        }
        for (const graph::Edge link : links_in(nodes().view(twin).edges()))
            result.runtime_dependencies.emplace_back(nodes().text(link.node()));
        nodes().action(twin)->UnPackTo(result.record.get());
        result.record->reused_from = original.platform;
        publish(evaluation, std::move(result));
        return true;
    }

    void submit(Evaluation& evaluation) {
        static_count_ = evaluation.dependencies().size();
        pass_.throttle.enter();
        pass_.options.executor->execute(
            action_, [self = *this, suspension = evaluation.suspend()](execute::Outcome outcome) mutable {
                std::move(suspension).resume([&](Evaluation& resumed) {
                    self.receive(resumed, std::move(outcome));
                });
            });
    }

    void receive(Evaluation& evaluation, execute::Outcome outcome) {
        const NodeId node = action_->node();
        observer().stopped(pass_.name_of(node));
        const ScopeExit release([&] {
            const bool has_result = pass_.activities[node] >= Activity::ran;
            if (leading_) pass_.twins.end_lead(*leading_, has_result ? std::optional(node) : std::nullopt);
            pass_.throttle.leave();
        });
        try {
            conclude(evaluation, outcome);
        } catch (const Error& error) {
            pass_.fail(evaluation, error.what());
        }
    }

    void conclude(Evaluation& evaluation, execute::Outcome& outcome) {
        wire::ReportT& report = outcome.result.report;
        for (const wire::QueryT& access : report.accesses) {
            if (access.starts_round && !evaluation.ready()) return;
            if (const std::optional<NodeId> node = action_->node_for(access.kind, access.name))
                evaluation.need(*node);
        }
        // An action that is pending starts again: at once, or when what it asked for is done.
        if (!pass_.ready(evaluation) || report.status == Status::pending) return;
        if (report.status != Status::succeeded) {
            const bool is_postponed = report.status == Status::input_changed && pass_.retry();
            return pass_.fail(evaluation, report.log, is_postponed ? Verdict::postponed : Verdict::failed);
        }
        if (const std::optional<std::string> problem = find_problem(outcome.result)) {
            report.log.push_back(wire::log_line(wire::Level::error, *problem, action_->job.input));
            return pass_.fail(evaluation, report.log);
        }

        Result result{std::move(outcome.result.outputs), std::move(report.runtime_dependencies)};
        result.activity = outcome.worker.empty() ? Activity::ran : Activity::ran_remotely;
        result.record->log = std::move(report.log);
        result.record->worker = std::move(outcome.worker);
        result.record->microseconds = report.microseconds;
        publish(evaluation, std::move(result));
    }

    // A result may come from another machine, so nothing about it is taken on trust.
    std::optional<std::string> find_problem(const worker::ActionResult& result) const {
        const std::vector<std::string>& declared = action_->job.outputs;
        const std::vector<wire::OutputT>& files = result.outputs;
        if (std::ranges::adjacent_find(files, std::greater_equal(), &wire::OutputT::name) != files.end() ||
            !std::ranges::all_of(
                files,
                [&](const wire::OutputT& file) { return vfs::is_declared_output(declared, file.name); }) ||
            !std::ranges::all_of(result.report.runtime_dependencies, is_name)) {
            return "the result names files that it may not";
        }
        for (const std::string& name : declared) {
            if (!name.ends_with('/') && !std::ranges::binary_search(files, name, {}, &wire::OutputT::name)) {
                return fmt::format("the processor did not write its output '{}'", name);
            }
        }
        return std::nullopt;
    }

    void publish(Evaluation& evaluation, Result result) {
        const NodeId node = action_->node();
        OutputSet outputs{nodes().platform(node), action_->job.outputs, std::move(result.files)};
        const bool is_listed = nodes().action(node) != nullptr &&
                               nodes().has(node, flag::intermediate) == action_->is_intermediate();
        Stamp stamp = Stamp::untrusted;
        try {
            stamp = tree().publish(
                outputs, is_listed ? pass_.workspace.outputs_of(node).paths() : std::vector<std::string>());
        } catch (const Blocked& blocked) {
            return pass_.fail(evaluation, std::vector{wire::log_line(wire::Level::error, blocked.what())},
                              pass_.retry(blocked.path()) ? Verdict::postponed : Verdict::failed);
        }

        ActionKey key = action_->static_key(nullptr);
        const graph::Edges observed = evaluation.dependencies().subspan(static_count_);
        for (const graph::Edge edge : observed) key.add_node(edge.node());
        stored::ActionT& record = *result.record;
        record.key = key.digest();
        record.marks = key.marks();
        record.observation_count = static_cast<std::uint32_t>(observed.size());
        if (reason_ != first_build_reason) record.reason = reason_;
        record.finished_at = std::time(nullptr);

        stored::ValueT value;
        const auto first = std::ranges::find(outputs.files, outputs.declared.front(), &wire::OutputT::name);
        if (first != outputs.files.end()) value = file_value({first->digest, first->size, first->executable});
        if (!outputs.is_single_file()) {
            record.declared = outputs.declared;
            record.files = outputs.files;
            for (wire::OutputT& file : record.files) file.path.clear();
        }
        value.action = std::move(result.record);

        const project::Platform& platform = pass_.platform_of(node);
        for (const std::string& name : result.runtime_dependencies)
            evaluation.link(nodes().get(Kind::name, platform, name));
        // The nodes of its other outputs must look again; each then says whether it has really changed.
        nodes().succeed(evaluation, value, flags_for(outputs), stamp, !outputs.is_single_file());
        pass_.activities[node] = result.activity;
        observer().ended({pass_.name_of(node),
                          result.activity == Activity::cached ? Verdict::cached : Verdict::ran, record.log,
                          record.worker, microseconds(record.microseconds)});
    }

    Pass& pass_;
    std::shared_ptr<PlannedAction> action_;
    std::string reason_;            // Why it must run
    std::size_t static_count_ = 0;  // How many of the evaluation's dependencies come before the observations
    std::optional<Digest> leading_;
};

}  // namespace

void compute_action(Pass& pass, Evaluation& evaluation, const project::Derivation& derivation) {
    if (std::shared_ptr<PlannedAction> action = PlannedAction::plan(pass, evaluation, derivation)) {
        ActionNode(pass, std::move(action)).compute(evaluation);
    }
}

}  // namespace kiln::build
