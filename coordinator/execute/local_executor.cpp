#include "coordinator/execute/local_executor.hpp"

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

    // Every answer came with its path.
    void fetch(wire::AnswerT& file) override { throw Error("'{}' was never looked up", file.name); }

private:
    Action& action_;
};

}  // namespace

void LocalExecutor::execute(std::shared_ptr<Action> action, OnOutcome on_outcome) {
    threads_.post([this, action = std::move(action), on_outcome = std::move(on_outcome)] {
        on_outcome({run(*action)});
    });
}

ActionResult LocalExecutor::run(Action& action) {
    try {
        ProjectFiles files(action);
        const worker::Plugin* plugin = action.limits.isolate ? nullptr : loaded_plugin(*action.program);
        if (plugin == nullptr) return run_isolated(action, files);
        return worker::run_action(*plugin, action.job, files, {}, action.staging);
    } catch (const std::exception& exception) {
        return ActionResult::failure(exception.what());
    }
}

ActionResult LocalExecutor::run_isolated(Action& action, vfs::FileSource& files) {
    const Program& program = *action.program;
    wire::RunT request;
    request.bundle = program.number;
    request.job = wire::pack(action.job);
    request.known = action.expected_answers();
    request.staging = action.staging;
    const Command host{{program.file(program.bundle.host).path, program.file(program.bundle.plugin).path}};
    ActionResult result = worker::unpack_result(hosts_.run(host, std::move(request), files));
    if (program.is_current()) return result;
    result = ActionResult::failure("its plugin changed during the build");
    result.report.status = wire::Status::input_changed;
    return result;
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
