// kiln-host PLUGIN: runs one plugin's actions, one at a time, for the process that started it.
#include "common/environment.hpp"
#include "common/pipe.hpp"
#include "common/process.hpp"
#include "worker/run_action.hpp"

#include <sys/resource.h>

#include <cstdio>
#include <cstdlib>
#include <thread>

namespace kiln::worker {
namespace {

class ParentFiles final : public vfs::FileSource {
public:
    explicit ParentFiles(const Pipe& pipe) : pipe_(pipe) {}

    std::vector<wire::AnswerT> ask(std::vector<wire::QueryT> queries) override {
        wire::AskT request;
        request.queries = std::move(queries);
        return call<wire::AnswersT>(wire::message(std::move(request))).answers;
    }

    void fetch(wire::AnswerT& file) override { file = call<wire::AnswerT>(wire::message(file)); }

private:
    template <class Reply>
    Reply call(wire::Message request) {
        pipe_.send(std::move(request));
        return wire::expect<Reply>(pipe_.receive().value_or(wire::refusal("the build has gone")));
    }

    const Pipe& pipe_;
};

void serve(const Pipe& pipe, const std::string& plugin_path) {
    const Plugin plugin(plugin_path);
    pipe.send(wire::message(plugin.describe()));
    ParentFiles files(pipe);
    while (std::optional<wire::Message> request = pipe.receive()) {
        auto run = wire::expect<wire::RunT>(std::move(*request));
        ActionResult result =
            run_action(plugin, wire::unpack<wire::JobT>(run.job), files, std::move(run.known), run.staging);
        wire::FinishedT finished;
        finished.report = wire::pack(result.report);
        finished.outputs = std::move(result.outputs);
        std::fflush(nullptr);
        pipe.send(wire::message(std::move(finished)));
    }
}

}  // namespace
}  // namespace kiln::worker

int main(int argument_count, char** arguments) {
    using namespace kiln;
    if (argument_count != 2) {
        std::fputs("kiln-host is started by kiln and kiln-worker, not by hand\n", stderr);
        return 2;
    }
    // A core file would land in the working folder, which may be the project.
    const rlimit no_core_files{};
    setrlimit(RLIMIT_CORE, &no_core_files);

    use_fixed_environment();

    const Pipe pipe(File(Process::channel_descriptor, "parent"));
    // Even a processor that hangs must not outlive its build.
    std::thread([&pipe] {
        pipe.wait_for_hang_up();
        std::_Exit(0);
    }).detach();
    try {
        worker::serve(pipe, arguments[1]);
    } catch (const std::exception& exception) {
        std::fputs(exception.what(), stderr);
        std::_Exit(1);
    }
    std::_Exit(0);
}
