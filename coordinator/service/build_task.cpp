#include "coordinator/service/build_task.hpp"

#include "common/machine.hpp"

#include <algorithm>

namespace kiln::service {

void BuildTask::perform(Resident& resident) {
    if (!audience_.has_begun() && has_nothing_new(resident)) return;
    build::Workspace& workspace = resident.workspace();
    project::Preferences given =
        order_.origin == BuildOrder::Origin::command_line ? project::Preferences() : household_.preferences;
    given.override_with(order_.preferences);
    const project::Preferences settled = project::settle_preferences(workspace.project.preferences, given);
    is_declined_ = order_.suits && !order_.suits(workspace, settled);
    if (is_declined_) return audience_.finish({.was_declined = true});

    audience_.begin(workspace.project.platforms.size() > 1);
    execute::Executor& executor = resident.executor_for(this, is_urgent(), settled, given);
    const bool is_taken_up = activities_ && opening_ == household_.openings;
    if (!is_taken_up) activities_ = std::make_unique<build::Activities>();
    opening_ = household_.openings;
    const std::uint64_t edits = resident.freshness().edits();
    cache::Cache cache(settled, settled.local_slots.value_or(core_count()),
                       [this](const std::string& message) { audience_.warn(message); });
    build::BuildResult result = build::run_build(
        workspace, executor, cache,
        {.platforms = order_.is_get ? std::vector{&workspace.choose_platform(order_.platforms)}
                                    : workspace.choose_platforms(order_.platforms),
         .targets = order_.targets,
         .follows_runtime_dependencies = !order_.is_get,
         .residence = &resident,
         .activities = activities_.get(),
         .is_taken_up = is_taken_up});

    resident.tidy_up();
    BuildEnd end{std::move(result.summary)};
    if (order_.is_get && end.summary.ok() &&
        workspace.nodes.kind(result.targets.front()) == build::Kind::name)
        end.output = File::open(workspace.path_of(result.targets.front()));
    audience_.finish(end);
    activities_.reset();
    last_error_.clear();
    last_round_ = {household_.openings, edits, std::move(result.targets)};
}

void BuildTask::fail(std::exception_ptr error) {
    activities_.reset();
    last_round_.reset();
    // A mistake in the project file is there at each edit until it is mended.
    const bool is_news = is_cancelled() || audience_.has_begun() || last_error_ != message_of(error);
    last_error_ = message_of(error);
    if (is_news)
        audience_.finish(
            {.error = is_cancelled() ? nullptr : std::move(error), .was_cancelled = is_cancelled()});
}

bool BuildTask::has_nothing_new(const Resident& resident) const {
    if (!last_round_ || last_round_->opening != household_.openings) return false;
    return last_round_->edits == resident.freshness().edits() ||
           std::ranges::all_of(last_round_->targets,
                               [&](NodeId target) { return resident.standings[target] == Standing::whole; });
}

}  // namespace kiln::service
