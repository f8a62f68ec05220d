#include "coordinator/execute/local_executor.hpp"

#include "common/environment.hpp"
#include "common/scope_exit.hpp"
#include "common/shared_libraries.hpp"

#include <algorithm>
#include <future>

namespace kiln::execute {
namespace {

using worker::ActionResult;

class ProjectFiles final : public vfs::FileSource {
public:
    explicit ProjectFiles(Action& action) : action_(action) {}

    std::vector<wire::AnswerT> ask(std::vector<wire::QueryT> queries) override {
        const auto promise = std::make_shared<std::promise<std::vector<wire::AnswerT>>>();
        std::future<std::vector<wire::AnswerT>> answers = promise->get_future();
        action_.ask(std::move(queries),
                    [promise](std::vector<wire::AnswerT> given) { promise->set_value(std::move(given)); });
        return answers.get();
    }

    // For a host that remembers an answer from an earlier action.
    void fetch(wire::AnswerT& file) override {
        wire::AnswerT now = std::move(ask({wire::query(file.kind, file.name)}).at(0));
        file.path = std::move(now.path);
        if (now.digest != file.digest) file.presence = wire::Presence::changed;
    }

private:
    Action& action_;
};

}  // namespace

Command tool_host_command(const Program& program, const std::string& state) {
    // A tool's spawner is a copy of the host, and must have none of the user's variables to show.
    Command command{{program.file(program.bundle.host).path, "--tools", sandboxes_in(state)},
                    std::vector<std::string>()};
    if (const std::optional<std::string> libraries = user_variable("LD_LIBRARY_PATH"))
        command.environment = {"LD_LIBRARY_PATH=" + *libraries};
    return command;
}

std::string sandboxes_in(const std::string& state) {
    return state + "/sandboxes";
}

LocalExecutor::LocalExecutor(LocalOptions options, Warn warn)
    : options_(std::move(options)),
      quarantine_(options_.state + "/crashes", std::move(warn)),
      hosts_(options_.slots),
      threads_(options_.slots) {}

void LocalExecutor::execute(Attempt attempt, OnEnd on_end) {
    threads_.post([this, attempt = std::move(attempt), on_end = std::move(on_end)] {
        const trace::Clock::time_point begin = trace::Clock::now();
        trace::Unfinished unfinished("", attempt.action->job.outputs.front());
        Outcome outcome = run(attempt);
        unfinished.dismiss();
        if (trace::is_on()) {
            const trace::Stage stage{"run", begin, trace::Clock::now()};
            trace::record({.stage = stage,
                           .subject = attempt.action->job.outputs.front(),
                           .parts = stages_of(outcome.result.report, stage)});
        }
        on_end({std::move(outcome)});
    });
}

Outcome LocalExecutor::run(const Attempt& attempt) {
    Action& action = *attempt.action;
    const unsigned slots = std::min(action.limits.cpus, options_.slots);
    busy_slots_ += slots;
    const ScopeExit release([&] { busy_slots_ -= slots; });
    try {
        ProjectFiles files(action);
        const bool needs_host = action.job.tool || action.limits.isolate || attempt.is_rival ||
                                !action.program->launcher.empty() || quarantine_.holds(action);
        if (!needs_host) {
            const Quarantine::Watch watch(quarantine_, action);
            worker::IdleSlots::Loan loan(idle_slots_, slots);
            if (const worker::Plugin* plugin = loaded_plugin(*action.program))
                return {worker::run_action(*plugin, action.job, files, loan, {}, {attempt.staging})};
        }
        return run_in_host(attempt, files);
    } catch (const std::exception& exception) {
        return {ActionResult::failure(exception.what())};
    }
}

Outcome LocalExecutor::run_in_host(const Attempt& attempt, vfs::FileSource& files) {
    Action& action = *attempt.action;
    const Program& program = *action.program;
    const std::uint64_t id = ++last_run_;
    wire::RunT request = action.to_request(id);
    request.staging = attempt.staging;
    request.cpus = std::min(request.cpus, options_.slots);
    Command host = action.job.tool ? tool_host_command(program, options_.state) : program.plugin_host();
    if (action.job.tool && action.job.tool->interactive) {
        // No program has this number, so no other action shares the host.
        request.bundle = 0;
        host.streams = options_.terminal;
    }
    wire::FinishedT finished = hosts_.run(host, std::move(request), files, idle_slots_, attempt.cancelled);

    Outcome outcome;
    if (finished.paused)
        outcome.paused = std::make_shared<PausedRun>(*this, id, [this, id] { hosts_.abandon(id); });
    outcome.result = worker::unpack_result(finished, action.job);
    if (!action.job.tool && !program.is_current()) outcome.result = changed_program();
    return outcome;
}

// Null if this process cannot be sure to have the program's very bytes: a library is loaded only once.
const worker::Plugin* LocalExecutor::loaded_plugin(const Program& program) {
    const std::scoped_lock lock(mutex_);
    const auto [entry, is_new] = plugins_.try_emplace(program.number);
    std::optional<worker::Plugin>& plugin = entry->second;
    const auto is_first_version = [&](const wire::AnswerT& file) {
        return loaded_files_.emplace(file.path, file.digest).first->second == file.digest &&
               !is_shadowed({file.name, file.path});
    };
    if (is_new && std::ranges::all_of(program.bundle.files, is_first_version)) {
        plugin.emplace(program.file(program.bundle.plugin).path);
        if (!program.is_current()) {
            plugin.reset();
            loaded_files_[program.file(program.bundle.plugin).path] = {};
        }
    }
    return plugin ? &*plugin : nullptr;
}

}  // namespace kiln::execute
