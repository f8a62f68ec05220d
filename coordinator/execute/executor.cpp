#include "coordinator/execute/executor.hpp"

#include "common/stamp.hpp"

#include <algorithm>
#include <cmath>

namespace kiln::execute {

int rank_of(Duration remaining) {
    return -static_cast<int>(16 * std::log2(1 + remaining / std::chrono::milliseconds(1)));
}

const wire::AnswerT& Program::file(const std::string& name) const {
    return *std::ranges::find(bundle.files, name, &wire::AnswerT::name);
}

Command Program::plugin_host() const {
    Command command{launcher};
    command.arguments.insert(command.arguments.end(), {file(bundle.host).path, file(bundle.plugin).path});
    return command;
}

bool Program::is_current() const {
    return std::ranges::all_of(bundle.files, [](const wire::AnswerT& file) {
        return still_has(file.path, Stamp{file.stamp}, file.digest);
    });
}

worker::ActionResult changed_program() {
    worker::ActionResult result = worker::ActionResult::failure("its plugin changed during the build");
    result.report.status = wire::Status::input_changed;
    return result;
}

wire::RunT Action::to_request(std::uint64_t id) {
    wire::RunT request;
    request.id = id;
    request.bundle = program->number;
    request.cpus = limits.cpus;
    request.memory_mib = limits.memory_mib;
    request.needs_sandbox = needs_sandbox;
    // One that held a pool's place while it waited could keep out what it waits for.
    request.may_pause = job.tool && limits.pool.empty();
    if (paused) request.resumes = std::exchange(paused, nullptr)->release();
    request.job = wire::pack(job);
    request.known = expected_answers();
    return request;
}

std::vector<trace::Stage> stages_of(const wire::ReportT& report, const trace::Stage& run) {
    if (report.stage_microseconds.size() != 2) return {};
    const auto at = [&](std::uint64_t offset) {
        // Counted from the end, since starting a host comes first.
        const Duration before_end(report.microseconds - std::min(offset, report.microseconds));
        return std::clamp(run.end - before_end, run.begin, run.end);
    };
    const std::vector<std::uint64_t>& ends = report.stage_microseconds;
    return {{"static dependencies", at(0), at(ends[0])},
            {"dynamic dependencies", at(ends[0]), at(ends[1])},
            {"build", at(ends[1]), run.end}};
}

}  // namespace kiln::execute
