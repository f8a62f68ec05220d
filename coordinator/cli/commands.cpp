#include "coordinator/cli/commands.hpp"

#include "common/name.hpp"
#include "common/process.hpp"
#include "common/text.hpp"
#include "coordinator/build/build.hpp"
#include "coordinator/build/why.hpp"
#include "coordinator/cli/console.hpp"
#include "coordinator/cli/interrupt.hpp"
#include "coordinator/cli/report.hpp"
#include "coordinator/execute/slots.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

namespace kiln::cli {
namespace {

using Use = build::Layout::Use;

execute::SlotOptions slot_options(const Options& options) {
    execute::SlotOptions slots{.local_slots = options.local_slots.value_or(core_count())};
    for (const std::string& text : options.workers) {
        const Address address = Address::parse(text);
        if (std::ranges::count(slots.workers, address.text(), &Address::text) == 0)
            slots.workers.push_back(address);
    }
    if (slots.workers.empty()) {
        if (slots.local_slots == 0)
            throw UsageError("-j 0 runs every action on workers, so it needs --worker");
    } else if (options.key_file) {
        slots.keys = Keys::load(*options.key_file, Keys::Role::client);
    } else {
        throw UsageError("--worker needs --key, with the client.key from `kiln keygen`");
    }
    return slots;
}

std::string normalized_target(const std::string& text) {
    if (text.empty()) throw UsageError("a target cannot be empty");
    try {
        const std::string target = project::Glob::normalize(text);
        return target.empty() ? "**" : target;
    } catch (const Error& error) {
        throw UsageError("{}", error.what());
    }
}

std::string single_name(const Options& options) {
    const std::string& text = options.names.front();
    std::string name = normalized_target(text.ends_with('/') ? text.substr(0, text.size() - 1) : text);
    if (project::Glob::is_glob(name)) throw UsageError("'{}' is a glob; this command takes one name", text);
    return name;
}

// Opened first, so that a bad path costs no build and an old report cannot pass for a new one.
File open_report(const Options& options) {
    if (!options.report_file) return {};
    File file(open(options.report_file->c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666),
              *options.report_file);
    if (!file)
        throw UsageError("{}: cannot write the report: {}", *options.report_file,
                         std::generic_category().message(errno));
    return file;
}

// Builds, and then lets `use_result` look at the workspace while it is still locked.
int build_and_report(const Options& options, std::vector<std::string> targets, bool is_get,
                     const std::function<void(build::Workspace&, build::NodeId)>& use_result = {}) {
    Console console;
    const Interrupt before_opening([&] { console.finish_interrupted(); });
    execute::SlotOptions slot_choice = slot_options(options);
    build::Workspace workspace(options.locations, Use::write, console);
    const Interrupt while_building([&] { workspace.tidy_up(); });
    const File report = open_report(options);
    console.show_platforms(workspace.project.platforms.size() > 1);

    const build::BuildRequest request{workspace.choose_platforms(options.platforms), std::move(targets),
                                      !is_get};
    if (is_get && request.platforms.size() > 1) throw UsageError("`kiln get` takes one platform");
    execute::Slots slots(std::move(slot_choice), workspace.project.pools,
                         [&](const std::string& message) { console.warn(message); });
    const build::BuildResult result = build::run_build(workspace, slots, request);
    console.finish(result.summary, is_get);
    if (report) report.write(format_report(result.summary));
    if (!result.summary.ok()) return 1;
    if (use_result) use_result(workspace, result.targets.front());
    return 0;
}

}  // namespace

int build_command(const Options& options) {
    std::vector<std::string> targets;
    std::ranges::transform(options.names, std::back_inserter(targets), normalized_target);
    return build_and_report(options, std::move(targets), false);
}

int get_command(const Options& options) {
    // Whatever a plugin prints must not end up among the bytes.
    const File standard_output(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "standard output");
    dup2(STDERR_FILENO, STDOUT_FILENO);

    File output;
    const int status = build_and_report(
        options, {single_name(options)}, true, [&](build::Workspace& workspace, build::NodeId node) {
            if (workspace.nodes.kind(node) != build::Kind::name)
                throw Error("'{}' is a folder; name a file in it", options.names.front());
            output = File::open(workspace.path_of(node));
        });
    // After the lock has gone: a slow reader holds up no other build, and outputs change only by rename.
    if (output) output.read_pieces([&](std::string_view piece) { standard_output.write(piece); });
    return status;
}

int why_command(const Options& options) {
    const std::string name = single_name(options) + (options.names.front().ends_with('/') ? "/" : "");
    Console console;
    build::Workspace workspace(options.locations, Use::read, console);
    int status = 0;
    for (const build::Explanation& explanation :
         build::explain(workspace, workspace.choose_platforms(options.platforms), name)) {
        fmt::print("{}", printable(explanation.text));
        if (!explanation.is_known) status = 1;
    }
    return status;
}

int clean_command(const Options& options) {
    Console console;
    build::Layout(options.locations, Use::read, console).clean(console);
    return 0;
}

int keygen_command(const std::string& folder) {
    generate_keys(folder);
    fmt::print(stderr, "kiln: wrote {} for workers and {} for builds; keep both private\n",
               printable(join_path(folder, "worker.key")), printable(join_path(folder, "client.key")));
    return 0;
}

}  // namespace kiln::cli
