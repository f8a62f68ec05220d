// The commands that run actions.
#include "common/scope_exit.hpp"
#include "coordinator/build/build.hpp"
#include "coordinator/cli/commands.hpp"
#include "coordinator/cli/console.hpp"
#include "coordinator/cli/interrupt.hpp"
#include "coordinator/cli/report.hpp"
#include "coordinator/cli/served_build.hpp"
#include "coordinator/cli/terminal.hpp"
#include "coordinator/execute/farm_options.hpp"
#include "coordinator/trace/trace_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

namespace kiln::cli {
namespace {

using Cause = Interrupt::Cause;

// Does nothing without a path. Writes when it ends, or is interrupted.
class TraceFile {
public:
    explicit TraceFile(const std::optional<std::string>& path) {
        if (!path) return;
        file_ = open_for_results(*path, "trace");
        trace::start();
    }
    ~TraceFile() {
        interrupt_.reset();
        run_program("kiln", [this] { return write(), 0; });
    }

private:
    void write() const {
        if (file_) trace::write_trace(file_, trace::take_events());
    }

    File file_;
    std::optional<Interrupt> interrupt_{[this](Cause /*cause*/) { write(); }};
};

// While this lives, whatever a plugin prints goes to standard error, and not among what a script reads.
class ReservedOutput {
public:
    ReservedOutput() { dup2(STDERR_FILENO, STDOUT_FILENO); }
    ~ReservedOutput() {
        std::fflush(stdout);
        give_back();
    }

private:
    void give_back() const { dup2(original_.descriptor(), STDOUT_FILENO); }

    File original_{fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "standard output"};
    Interrupt before_restart_{[this](Cause /*cause*/) { give_back(); }};
};

// One command's build. The workspace stays locked while this lives.
class Build {
public:
    Build(const Options& options, Console& console)
        : console_(console),
          workspace_(options.locations, build::Layout::Use::write, console),
          slots_(execute::slot_options(workspace_.preferences, options.locations.preferences,
                                       workspace_.layout.root(), workspace_.layout.state(),
                                       [&](const std::string& message) { console.warn(message); })) {
        console.show_platforms(workspace_.project.platforms.size() > 1);
    }

    build::Workspace& workspace() { return workspace_; }
    execute::LocalOptions& local() { return slots_.local; }

    build::BuildResult run(const build::BuildRequest& request) {
        const ScopeExit afterwards(
            [this] { run_program("kiln", [this] { return workspace_.remove_sandboxes(), 0; }); });
        const auto warn = [this](const std::string& message) { console_.warn(message); };
        cache::Cache cache(workspace_.preferences, slots_.local.slots, warn);
        execute::Slots slots(slots_, workspace_.project.pools,
                             {warn, [this](const std::string& message) { console_.note(message); }});
        return build::run_build(workspace_, slots, cache, request);
    }

private:
    Console& console_;
    Interrupt while_opening_{[this](Cause cause) {
        console_.finish_early(cause == Cause::user ? "interrupted"
                                                   : "a processor crashed, so the build starts again");
    }};
    build::Workspace workspace_;
    execute::SlotOptions slots_;
    Interrupt while_building_{[this](Cause /*cause*/) { workspace_.tidy_up(); }};
};

int build_alone(const Options& options, const ReportFile& report, File* output) {
    const bool is_get = output != nullptr;
    const TraceFile trace_file(options.trace_file);
    const ReservedOutput reserved;
    Console console;
    build::BuildRequest request{.targets = is_get ? std::vector{options.single_name()} : options.targets(),
                                .follows_runtime_dependencies = !is_get,
                                .checks = options.checks};
    std::optional<Build> build;
    {
        const trace::Span span("open the project");
        build.emplace(options, console);
    }
    build::Workspace& workspace = build->workspace();
    request.platforms = is_get ? std::vector{&workspace.choose_platform(options.platforms)}
                               : workspace.choose_platforms(options.platforms);
    const build::BuildResult result = build->run(request);
    console.finish(result.summary, is_get);
    report.write(result.summary);
    if (!result.summary.ok()) return 1;
    if (is_get && workspace.nodes.kind(result.targets.front()) == build::Kind::name)
        *output = File::open(workspace.path_of(result.targets.front()));
    return 0;
}

// `output` is given for `get`, and is left closed if the name is a folder.
int build_and_report(const Options& options, File* output) {
    const ReportFile report(options.report_file);
    const Interrupt interrupt([&](Cause cause) {
        if (cause == Cause::user) report.write_failure("interrupted");
    });
    try {
        if (options.watches) build_after_each_change(options, report);
        // These two are about this process's own work.
        const bool is_private = options.checks || options.trace_file;
        const std::optional<int> status =
            is_private ? std::nullopt : build_through_service(options, report, output);
        return status ? *status : build_alone(options, report, output);
    } catch (const std::exception& exception) {
        report.write_failure(exception.what());
        throw;
    }
}

}  // namespace

int build_command(const Options& options) {
    return build_and_report(options, nullptr);
}

int get_command(const Options& options) {
    File output;
    if (const int status = build_and_report(options, &output); status != 0) return status;
    if (!output) throw Error("'{}' is a folder; name a file in it", options.names.front());
    // After the lock has gone: a slow reader holds up no other build, and outputs change only by rename.
    const File standard_output(dup(STDOUT_FILENO), "standard output");
    output.read_pieces([&](std::string_view piece) { standard_output.write(piece); });
    return 0;
}

int shell_command(const Options& options) {
    const std::string name = options.single_name();
    Console console(true);
    Build build(options, console);
    build::BuildResult result;
    {
        const LentTerminal terminal;
        const Interrupt interrupt([&](Cause /*cause*/) { terminal.restore(); });
        build.local().terminal = terminal.streams();
        build.local().slots = std::max(build.local().slots, 1U);
        result = build.run({.platforms = {&build.workspace().choose_platform(options.platforms)},
                            .targets = {name},
                            .follows_runtime_dependencies = false,
                            .opens_shell = true});
    }
    if (result.shell_status) return *result.shell_status;
    console.finish(result.summary, true);
    if (result.summary.ok()) throw Error("'{}' is not the output of one action", name);
    return 1;
}

}  // namespace kiln::cli
