#include "coordinator/execute/executor.hpp"

#include "common/stamp.hpp"

#include <algorithm>

namespace kiln::execute {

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

wire::RunT Action::to_request(std::uint64_t id) {
    wire::RunT request;
    request.id = id;
    request.bundle = program->number;
    request.cpus = limits.cpus;
    request.needs_sandbox = needs_sandbox;
    // One that held a pool's place while it waited could keep out what it waits for.
    request.may_pause = job.tool && limits.pool.empty();
    if (const std::shared_ptr<PausedRun> resumed = std::exchange(paused, nullptr)) {
        request.resumes = resumed->release();
    }
    request.job = wire::pack(job);
    request.known = expected_answers();
    return request;
}

}  // namespace kiln::execute
