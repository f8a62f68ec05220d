#include "coordinator/build/shell.hpp"

#include "common/environment.hpp"

#include <fmt/ranges.h>

namespace kiln::build {

void open_shell(Pass& pass, graph::Evaluation& evaluation, const std::shared_ptr<PlannedAction>& action) {
    wire::JobT& job = action->job;
    if (!job.tool) {
        throw Error("{}: '{}' is built by the processor '{}'; only a rule with a command has a sandbox",
                    action->rule().place, job.outputs.front(), job.processor);
    }
    wire::ToolT& tool = *job.tool;
    if (std::exchange(pass.activities[action->node()], Activity::queued) != Activity::queued) {
        pass.workspace.observer.note(fmt::format(
            "a shell in the sandbox of '{}'; what you write is discarded. \"$@\" runs its command, {}",
            job.outputs.front(), tool.arguments));
    }
    const char* const start_shell =
        R"(export PS1='kiln:$PWD\$ '; [ -x /bin/bash ] && exec /bin/bash --norc -s -- "$@"; exec /bin/sh -s -- "$@")";
    tool.arguments.insert(tool.arguments.begin(), {"/bin/sh", "-c", start_shell, "sh"});
    if (const std::optional<std::string> terminal = user_variable("TERM"))
        tool.environment.push_back("TERM=" + *terminal);
    tool.interactive = true;
    job.timeout_seconds = 0;
    action->limits = {.remote = false};

    action->submit(evaluation, [&pass, action](graph::Evaluation& resumed, execute::Outcome outcome) {
        const wire::ReportT& report = outcome.result.report;
        if (report.status == wire::Status::succeeded) {
            pass.shell_status = report.exit_status;
            pass.fail(resumed, {}, Verdict::postponed);
        } else if (action->take_accesses(resumed, outcome)) {
            pass.fail(resumed, report.log);
        }
    });
}

}  // namespace kiln::build
