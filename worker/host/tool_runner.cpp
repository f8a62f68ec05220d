#include "worker/host/tool_runner.hpp"

#include "common/process.hpp"
#include "common/scope_exit.hpp"
#include "common/text.hpp"
#include "vfs/interruption.hpp"
#include "vfs/sandbox/namespaces.hpp"
#include "vfs/tool_paths.hpp"
#include "worker/host/tool_results.hpp"
#include "worker/host/watchdog.hpp"

#include <cstring>

namespace kiln::worker {
namespace {

using wire::Level;
using wire::Status;

std::string without_secrets(std::string text, const wire::ToolT& tool) {
    // Anything shorter is no secret, and would match all over.
    constexpr std::size_t shortest = 4;
    constexpr std::string_view mask = "***";
    for (const std::string_view secret : tool.secrets) {
        const std::string_view value = secret.substr(secret.find('=') + 1);
        if (value.size() < shortest) continue;
        for (std::size_t at = 0; (at = text.find(value, at)) != std::string::npos; at += mask.size())
            text.replace(at, value.size(), mask);
    }
    return text;
}

std::string why_not_started(const std::string& cause, const vfs::CallContext& context) {
    const std::string& missing_interpreter = context.missing_interpreter;
    if (missing_interpreter.ends_with('\r'))
        return "its #! line ends in CRLF; save the script with LF line ends";
    if (!missing_interpreter.empty())
        return fmt::format("its interpreter '{}' is not within the tool's reach", missing_interpreter);
    const auto is = [&](int code) { return cause == std::generic_category().message(code); };
    if (is(ENOENT)) {
        return "not found. A program in the project needs a slash, as in ./convert; one outside the system's "
               "folders (or project.sysroot's) "
               "needs project.tool_roots, and project.path to be searched for";
    }
    if (is(EACCES)) return "it is not executable, or is a system file that not everyone may read";
    if (is(ENOEXEC)) return "it is not an x86-64 program, nor a script that starts with #!";
    return cause;
}

}  // namespace

ToolRunner::ToolRunner(Parent& parent, std::string scratch, std::optional<std::string> no_sandbox)
    : parent_(parent),
      scratch_(std::move(scratch)),
      no_sandbox_(std::move(no_sandbox)),
      users_umask_(umask(022)) {}

ActionResult ToolRunner::run(wire::RunT request) {
    ActionResult result;
    wire::ReportT& report = result.report;
    if (no_sandbox_ && request.needs_sandbox) {
        result = ActionResult::failure(fmt::format("{}. {}", *no_sandbox_, vfs::namespace_remedy));
        report.status = Status::declined;
        return result;
    }
    job_ = wire::unpack<wire::JobT>(request.job);
    view_.begin(job_, std::move(request.known));
    root().begin_action(job_.tool->revision);
    vfs::Overlay overlay(view_, root(), has_namespaces_);

    std::string problem;
    report.status = Status::succeeded;
    const auto attempt = [&](const auto& work) {
        try {
            work();
        } catch (const vfs::Interruption& interruption) {
            std::tie(report.status, problem) = std::pair(interruption.status(), interruption.what());
        } catch (const vfs::Unwatchable& error) {
            report.status = request.needs_sandbox ? Status::declined : Status::failed;
            problem = error.what();
        } catch (const std::runtime_error& error) {
            std::tie(report.status, problem) = std::pair(Status::failed, error.what());
        }
    };
    attempt([&] {
        prepare_outputs(job_, overlay, root());
        watch(overlay, report);
        if (job_.tool->interactive) return;
        report.runtime_dependencies = read_runtime_dependencies(overlay);
        result.outputs = take_outputs(job_, overlay, root(), request.staging, users_umask_);
    });
    // Clearing the sandbox will hide this cause.
    if (report.status == Status::failed && free_space_in(scratch_) < (1 << 20)) {
        const std::string full = std::generic_category().message(ENOSPC);
        if (!problem.ends_with(full)) problem += fmt::format(" ({})", full);
    }
    report.discarded = discarded_writes(job_, overlay);
    overlay.clear();
    // Even after an error: a library that was half installed explains one.
    attempt([&] { overlay.check_shared_files(); });

    report.accesses = view_.accesses();
    if (no_sandbox_) report.accesses.push_back(wire::query(wire::QueryKind::sandbox, ""));
    const std::string& asset = job_.input.empty() ? job_.outputs.front() : job_.input;
    if (std::string printed = without_secrets(console_.take(), *job_.tool); !printed.empty())
        report.log.push_back(wire::log_line(Level::note, std::move(printed)));
    for (const std::string& warning : view_.warnings())
        report.log.push_back(wire::log_line(Level::warning, warning, asset));
    if (report.status == Status::succeeded) return result;
    report.log.push_back(
        wire::log_line(Level::error, problem, report.status == Status::declined ? "" : asset));
    for (const wire::OutputT& output : std::exchange(result.outputs, {})) remove_file(output.path);
    return result;
}

// Throws unless the tool exits with status 0.
void ToolRunner::watch(vfs::Overlay& overlay, wire::ReportT& report) {
    const wire::ToolT& tool = *job_.tool;
    vfs::CallContext context{view_, overlay, has_namespaces_};
    const ScopeExit forget_traces([&] {
        if (!context.has_left_traces) return;
        tracer_.end_all();
        network_ = {};
    });
    Watchdog watchdog(
        job_, parent_, [this] { return tracer_.threads(); },
        [this](const std::string& /*how*/) { tracer_.interrupt(); });
    const vfs::Ending ending = tracer_.run(tool, confinement_for(tool), [&](vfs::Tracee& tracee) {
        try {
            vfs::serve_call(tracee, context);
        } catch (const vfs::Interruption& interruption) {
            // Somebody at a shell is there to find out what is wrong.
            if (!tool.interactive || interruption.status() != Status::failed) throw;
            fmt::print(stderr, "kiln: {}\n", printable(interruption.what()));
            tracee.answer(-EIO);
        }
    });
    report.exit_status = shell_status(ending.status);

    const std::string& program = tool.arguments.front();
    if (const std::optional<std::string> breach = watchdog.finish()) {
        // So that it does not pass for a tool that something else killed.
        report.exit_status = 1;
        throw Error("'{}' {}", program, *breach);
    }
    if (!ending.not_started.empty()) {
        throw Error("cannot run '{}': {}", program, why_not_started(ending.not_started, context));
    }
    const std::optional<std::string> how = describe_ending(ending.status);
    if (!how || tool.interactive) return;
    if (context.foreign_program.empty()) throw Error("'{}' {}", program, *how);
    throw Error("'{}' {}; it could not run '{}', which is not an x86-64 program", program, *how,
                context.foreign_program);
}

vfs::Confinement ToolRunner::confinement_for(const wire::ToolT& tool) {
    vfs::Confinement confinement{
        .filter = &filters_.try_emplace(tool.network, has_namespaces_, tool.network).first->second,
        .working_folder = root().on_disk(vfs::project_path),
        .console = console_.descriptor()};
    if (!has_namespaces_) {
        confinement.hidden_prefix = root().mounted();
        return confinement;
    }
    confinement.root = root().mounted();
    confinement.working_folder = vfs::project_path;
    if (!tool.network && !network_) network_ = vfs::make_network_namespace();
    if (!tool.network) confinement.network = &network_;
    return confinement;
}

vfs::Root& ToolRunner::root() {
    if (!root_) root_ = std::make_unique<vfs::Root>(scratch_, has_namespaces_);
    return *root_;
}

}  // namespace kiln::worker
