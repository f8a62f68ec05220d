#include "coordinator/build/action_node.hpp"

#include "common/name.hpp"
#include "common/scope_exit.hpp"
#include "coordinator/build/cache_lookup.hpp"
#include "coordinator/build/cache_offer.hpp"
#include "coordinator/build/history.hpp"
#include "coordinator/build/shell.hpp"
#include "vfs/output_files.hpp"
#include "vfs/tool_paths.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::build {
namespace {

using graph::Evaluation;
using std::chrono::microseconds;
using wire::Status;

// Cheap to copy, so that it can follow the action to the executor and back.
class ActionNode {
public:
    ActionNode(Pass& pass, std::shared_ptr<PlannedAction> action) : pass_(pass), action_(std::move(action)) {}

    void compute(Evaluation& evaluation) {
        const NodeId node = action_->node();
        first_observation_ = evaluation.dependencies().size();
        reason_ = first_build_reason;
        if (nodes().action(node) != nullptr) {
            if (!compare(evaluation, node, reason_)) return;
            is_check_ = reason_.empty() && pass_.options.checks && pass_.activities[node] < Activity::ran;
            if (reason_.empty() && !is_check_ && try_to_keep(evaluation)) return;
            evaluation.rewind(first_observation_);
        }
        const bool was_queued = std::exchange(pass_.activities[node], Activity::queued) == Activity::queued;
        if (pass_.options.executor == nullptr) return forecast(evaluation);

        if (!was_queued) observer().queued(pass_.name_of(node), microseconds(action_->last_microseconds()));
        std::call_once(pass_.first_action_queued, [this] { pass_.workspace.note_unshared_results(); });
        if (!throttle().has_room(evaluation, action_->remaining_time(0))) return;
        action_->staging = tree().new_staging();
        if (pass_.options.cache != nullptr && !pass_.options.cache->tiers().empty() && !is_check_) {
            std::shared_ptr<CacheLookup>& lookup = pass_.unfinished.of(node)->lookup;
            if (!lookup) lookup = std::make_shared<CacheLookup>();
            lookup_ = lookup;
        }
        ask_cache_or_run(evaluation);
    }

private:
    const Nodes& nodes() const { return pass_.nodes; }
    Observer& observer() const { return pass_.workspace.observer; }
    Throttle& throttle() const { return pass_.throttle_for(action_->rule()); }
    OutputTree& tree() const { return pass_.workspace.tree_for(action_->rule().intermediate); }

    void forecast(Evaluation& evaluation) {
        if (pass_.options.subject && is_output_of(action_->job.outputs, *pass_.options.subject)) {
            Forecast forecast{action_->static_key().digest()};
            CacheLookup lookup;
            while (cache::Tier* tier = forecast.cache.empty() ? lookup.next_tier(pass_, *action_) : nullptr) {
                const CacheLookup::End end = lookup.ask(pass_, evaluation, *action_, *tier);
                if (end == CacheLookup::End::waiting) return;
                if (end == CacheLookup::End::hit)
                    forecast.cache = "would be restored from " + tier->options().label;
            }
            if (forecast.cache.empty() && !pass_.options.cache->tiers().empty())
                forecast.cache = lookup.forecast();
            pass_.forecast = std::move(forecast);
        }
        pass_.fail(evaluation, reason_);
    }

    void ask_cache_or_run(Evaluation& evaluation) {
        if (cache::Tier* tier = lookup_ ? lookup_->next_tier(pass_, *action_) : nullptr) {
            throttle().enter();
            tier->post([self = *this, tier, suspension = evaluation.suspend()]() mutable {
                std::move(suspension).resume([&](Evaluation& resumed) {
                    const ScopeExit release([&] { self.throttle().leave(); });
                    self.ask_cache(resumed, *tier);
                });
            });
        } else if (pass_.options.platforms.size() == 1 || is_check_ || wins_turn(evaluation)) {
            submit(evaluation);
        }
    }

    // On one of the tier's threads.
    void ask_cache(Evaluation& evaluation, cache::Tier& tier) {
        const trace::Span span("ask the cache", action_->job.outputs.front());
        try {
            const CacheLookup::End end = lookup_->ask(pass_, evaluation, *action_, tier);
            if (end == CacheLookup::End::waiting) return;
            std::optional<Result> result =
                end == CacheLookup::End::hit ? lookup_->restore(*action_, tier) : std::nullopt;
            if (result) {
                pass_.options.cache->count_lookup(true);
                if (accept(evaluation, std::move(*result)))
                    offer_to_cache(pass_, *action_, Freshness::restored, &tier);
                return;
            }
            evaluation.rewind(first_observation_);
            ask_cache_or_run(evaluation);
        } catch (const Error& error) {
            pass_.fail(evaluation, error.what());
        }
    }

    // Compares the key of a recorded run with what it would be now, taking on that run's observations as
    // dependencies. They are checked a round at a time: after one that differs, later ones may no longer
    // be wanted. Returns false if the evaluation has failed or must wait.
    bool compare(Evaluation& evaluation, NodeId recorded, std::string& difference) {
        const stored::Action& record = *nodes().action(recorded);
        ActionKey key = action_->static_key({record.marks()->data(), record.marks()->size()});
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
        return true;
    }

    // After the node's own record has compared equal.
    bool try_to_keep(Evaluation& evaluation) {
        const NodeId node = action_->node();
        const OutputSet outputs = pass_.workspace.outputs_of(node);
        OutputTree::Check check{.stamp = tree().stamp_of(outputs)};
        if (nodes().has(node, flag::intermediate) != action_->rule().intermediate) {
            check.damage = "its rule's `intermediate` changed";
        } else if (check.stamp == Stamp::untrusted || check.stamp != nodes().stamp(node)) {
            check = tree().check(outputs);
        }
        reason_ = std::move(check.damage);
        if (!reason_.empty()) return false;
        for (const graph::Edge link : links_in(nodes().view(node).edges()))
            evaluation.link(nodes().runtime_dependency(pass_.platform_of(node), nodes().text(link.node())));
        // In a residence, no later build would come to it.
        if (pass_.options.executor != nullptr || pass_.options.residence != nullptr)
            forget_failure(pass_.workspace, node);
        nodes().keep(evaluation, flags_for(outputs, action_->rule()), check.stamp);
        if (pass_.options.offers_kept_results) offer_to_cache(pass_, *action_, Freshness::kept);
        return true;
    }

    // Returns true if this action is the one to run. Otherwise the evaluation is over for now.
    bool wins_turn(Evaluation& evaluation) {
        const Digest static_key = action_->static_key().digest();
        for (std::size_t compared = 0;; ++compared) {
            const Twins::Turn turn = pass_.twins.take_turn(static_key, compared, evaluation);
            if (turn.step == Twins::Turn::lead) leading_ = static_key;
            if (turn.step != Twins::Turn::compare) return leading_.has_value();
            std::string difference;
            if (!compare(evaluation, turn.twin, difference) ||
                (difference.empty() && try_to_reuse(evaluation, turn.twin)))
                return false;
            evaluation.rewind(first_observation_);
        }
    }

    bool try_to_reuse(Evaluation& evaluation, NodeId twin) {
        const OutputSet original = pass_.workspace.outputs_of(twin);
        const OutputTree& source = pass_.workspace.tree_for(nodes().has(twin, flag::intermediate));
        vfs::OutputFiles copies(action_->job.outputs, {tree().new_staging()});
        for (const wire::OutputT& file : original.files) {
            const std::string path = source.path_of(join_path(original.platform, file.name));
            if (!status_of(path.c_str())) break;
            File::open(path).read_pieces([&](std::string_view piece) { copies.append(file.name, piece); });
            if (file.executable) copies.make_executable(file.name);
        }
        Result result{.files = copies.take(), .activity = Activity::cached};
        if (!std::ranges::equal(result.files, original.files, {}, &wire::OutputT::digest,
                                &wire::OutputT::digest))
            return false;
        for (const graph::Edge link : links_in(nodes().view(twin).edges()))
            result.runtime_dependencies.emplace_back(nodes().text(link.node()));
        nodes().action(twin)->UnPackTo(result.record.get());
        result.record->reused_from = original.platform;
        result.record->cache_miss.clear();
        accept(evaluation, std::move(result));
        return true;
    }

    void submit(Evaluation& evaluation) {
        action_->make_estimate(lookup_ ? lookup_->microseconds() : 0);
        throttle().enter();
        action_->submit(evaluation, [self = *this](Evaluation& resumed, execute::Outcome outcome) mutable {
            self.receive(resumed, std::move(outcome));
        });
    }

    void receive(Evaluation& evaluation, execute::Outcome outcome) {
        const NodeId node = action_->node();
        const ScopeExit release([&] {
            const bool has_result = pass_.activities[node] >= Activity::ran;
            if (leading_) pass_.twins.end_lead(*leading_, has_result ? std::optional(node) : std::nullopt);
            throttle().leave();
        });
        try {
            if (action_->take_accesses(evaluation, outcome)) conclude(evaluation, outcome);
        } catch (const Error& error) {
            pass_.fail(evaluation, error.what());
        }
    }

    void conclude(Evaluation& evaluation, execute::Outcome& outcome) {
        wire::ReportT& report = outcome.result.report;
        if (report.status == Status::input_changed && pass_.retry())
            return pass_.fail(evaluation, report.log, Verdict::postponed);

        Result result{std::move(outcome.result.outputs), std::move(report.runtime_dependencies)};
        result.activity = outcome.worker.empty() ? Activity::ran : Activity::ran_remotely;
        stored::ActionT& record = *result.record;
        record.log = std::move(report.log);
        record.worker = std::move(outcome.worker);
        record.microseconds = report.microseconds;
        bool has_failed = report.status != Status::succeeded;
        if (const auto problem = has_failed ? std::nullopt : find_problem(action_->job, result)) {
            record.log.push_back(wire::log_line(wire::Level::error, *problem, action_->job.input));
            has_failed = true;
        }
        if (is_check_) {
            return end_check(result, has_failed ? "it failed when it was run again"
                                                : find_difference(nodes(), action_->node(), result));
        }
        if (has_failed) {
            record.reason = reason_;
            record.declared = action_->job.outputs;
            remember_failure(pass_.workspace, action_->node(), record);
            return pass_.fail(evaluation, record.log);
        }
        warn_about(report);
        if (lookup_ && lookup_->was_asked()) {
            pass_.options.cache->count_lookup(false);
            record.cache_miss = lookup_->why_missed();
        }
        if (accept(evaluation, std::move(result))) offer_to_cache(pass_, *action_, Freshness::just_run);
    }

    bool accept(Evaluation& evaluation, Result result) {
        result.record->reason = reason_ != first_build_reason ? reason_ : "";
        return publish(pass_, evaluation, *action_, std::move(result), first_observation_);
    }

    // The evaluation then starts again, and keeps the first result.
    void end_check(Result& result, const std::optional<std::string>& difference) {
        const NodeId node = action_->node();
        stored::ActionT& record = *result.record;
        for (const wire::OutputT& file : result.files) remove_file(file.path);
        pass_.activities[node] = difference ? Activity::differs : result.activity;
        if (difference) {
            record.log.push_back(wire::log_line(wire::Level::error, *difference, action_->rule().place));
            pass_.failures.add(node, {format_log_line(record.log.back(), false), node});
        }
        observer().ended({pass_.name_of(node), difference ? Verdict::failed : Verdict::ran, record.log,
                          record.worker, microseconds(record.microseconds)});
    }

    void warn_about(const wire::ReportT& report) const {
        const std::string& place = action_->rule().place;
        if (!report.discarded.empty()) {
            pass_.warn_once(
                place, fmt::format("{}: while building '{}', the tool also changed '{}'; that is not among "
                                   "the rule's outputs, and is discarded",
                                   place, action_->job.outputs.front(), fmt::join(report.discarded, "', '")));
        }
        if (!report.accesses.empty() && report.accesses.back().kind == wire::QueryKind::sandbox) {
            const stored::Value& sandbox = *nodes().value(nodes().get(Kind::sandbox, ""));
            pass_.warn_once("", fmt::format("tools are watched, but run without a sandbox: {}. {}",
                                            view_of(sandbox.explanation()), vfs::namespace_remedy));
        }
    }

    Pass& pass_;
    std::shared_ptr<PlannedAction> action_;
    std::string reason_;                 // Why it must run
    std::size_t first_observation_ = 0;  // Among the evaluation's dependencies
    bool is_check_ = false;
    std::optional<Digest> leading_;
    std::shared_ptr<CacheLookup> lookup_;
};

}  // namespace

void compute_action(Pass& pass, Evaluation& evaluation, const project::Derivation& derivation) {
    std::shared_ptr<PlannedAction> action = PlannedAction::plan(pass, evaluation, derivation);
    if (!action) return;
    if (pass.options.shell && is_output_of(action->job.outputs, *pass.options.shell))
        return open_shell(pass, evaluation, action);
    ActionNode(pass, std::move(action)).compute(evaluation);
}

}  // namespace kiln::build
