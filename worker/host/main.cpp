// kiln-host PLUGIN, or kiln-host --tools SCRATCH: runs actions, one at a time, for the process that
// started it.
#include "common/environment.hpp"
#include "common/process.hpp"
#include "vfs/sandbox/namespaces.hpp"
#include "worker/host/tool_runner.hpp"
#include "worker/host/watchdog.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace kiln::worker {
namespace {

void serve_plugin(Parent& parent, const std::string& path) {
    const Plugin plugin(path);
    parent.greet(plugin.describe());
    while (std::optional<wire::RunT> run = parent.next_run()) {
        const auto job = wire::unpack<wire::JobT>(run->job);
        Watchdog watchdog(
            job, parent, [] { return std::vector{getpid()}; },
            [&](const std::string& how) { parent.die(how); });
        ActionResult result = run_action(plugin, job, parent, parent, std::move(run->known),
                                         {run->staging, run->holds_small_outputs});
        watchdog.finish();
        parent.finish(std::move(result));
    }
}

void serve_tools(Parent& parent, const std::string& scratch, const std::optional<std::string>& no_sandbox) {
    ToolRunner runner(parent, scratch, no_sandbox);
    wire::PluginT greeting;
    greeting.no_sandbox = no_sandbox.value_or("");
    parent.greet(std::move(greeting));
    while (std::optional<wire::RunT> run = parent.next_run()) parent.finish(runner.run(std::move(*run)));
}

void serve(const std::string& path, bool is_for_tools) {
    // A core file would land in the working folder, which may be the project.
    const rlimit no_core_files{};
    setrlimit(RLIMIT_CORE, &no_core_files);
    use_fixed_environment();
    const std::optional<std::string> no_sandbox = is_for_tools ? vfs::enter_namespaces() : std::nullopt;

    static const Pipe pipe(File(Process::channel_descriptor, "parent"));
    // Even an action that hangs must not outlive its build. The kernel ends all that a tracer traces.
    std::thread([] {
        pipe.wait_for_hang_up();
        std::_Exit(0);
    }).detach();
    Parent parent(pipe);
    if (is_for_tools) return serve_tools(parent, path, no_sandbox);
    serve_plugin(parent, path);
}

}  // namespace
}  // namespace kiln::worker

int main(int argument_count, char** arguments) {
    const bool is_for_tools = argument_count == 3 && std::string_view(arguments[1]) == "--tools";
    if (argument_count != 2 && !is_for_tools) {
        std::fputs("kiln-host is started by kiln and kiln-worker, not by hand\n", stderr);
        return 2;
    }
    try {
        kiln::worker::serve(arguments[argument_count - 1], is_for_tools);
    } catch (const std::exception& exception) {
        std::fputs(exception.what(), stderr);
        std::_Exit(1);
    }
    std::_Exit(0);
}
