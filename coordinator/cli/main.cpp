// kiln's command line.
#include "common/environment.hpp"
#include "common/process.hpp"
#include "coordinator/cli/commands.hpp"
#include "coordinator/cli/interrupt.hpp"

#include <CLI/CLI.hpp>

namespace kiln::cli {
namespace {

void add_location_options(CLI::App& command, Options& options) {
    build::Locations& locations = options.locations;
    command.add_option("-C", locations.project, "The project (default: the nearest kiln.toml upwards)")
        ->type_name("DIR");
    command.add_option("--out", locations.out, "Where outputs go, in place of out/")->type_name("DIR");
    command.add_option("--state", locations.state, "Where state goes, in place of .kiln/")->type_name("DIR");
}

void add_platform_option(CLI::App& command, Options& options) {
    command
        .add_option("-p,--platform", options.platforms,
                    "Repeatable; 'all' for every one (default: the first declared)")
        ->type_name("PLATFORM")
        ->allow_extra_args(false);
}

void add_build_options(CLI::App& command, Options& options) {
    add_platform_option(command, options);
    command
        .add_option("-j,--jobs", options.local_slots,
                    "Local slots (default: one a core); 0 runs every action on workers")
        ->type_name("N")
        ->check(CLI::Range(0, 4096).description(""));
    command.add_option("--worker", options.workers, "A worker to use as well; repeatable")
        ->type_name("HOST:PORT")
        ->allow_extra_args(false);
    command.add_option("--key", options.key_file, "The farm's client.key, from `kiln keygen`")
        ->type_name("FILE");
    command.add_flag("--no-cache")
        ->description("Use no results from other checkouts (this version never does)");
    command
        .add_option("--report", options.report_file,
                    "Write counts and failures as JSON, also when actions fail")
        ->type_name("FILE");
    add_location_options(command, options);
}

int run(int argument_count, char** arguments) {
    CLI::App app("Kiln turns a game's source assets into the files its engine loads, here or on a farm.",
                 "kiln");
    app.set_version_flag("--version", "kiln " KILN_VERSION);
    app.footer(
        "Run `kiln COMMAND --help` for a command's options.\n"
        "Exit status: 0 all built; 1 something could not be built; 2 bad usage or a bad kiln.toml; 130 "
        "interrupted.");
    app.require_subcommand(0, 1);
    app.get_formatter()->label("SUBCOMMAND", "COMMAND");
    Options options;
    // So that `kiln -C DIR build` works, as with make and git.
    app.add_option("-C", options.locations.project)->group("");

    CLI::App& build = *app.add_subcommand("build", "Build names or globs, and their runtime dependencies");
    build.add_option("TARGET", options.names, "Relative to the project's root (default: project.targets)")
        ->type_name("");
    add_build_options(build, options);

    CLI::App& get =
        *app.add_subcommand("get", "Build one name if needed, and write its bytes to standard output");
    get.add_option("NAME", options.names, "A name that a rule derives")
        ->type_name("")
        ->required()
        ->expected(1)
        ->allow_extra_args(false);
    add_build_options(get, options);

    CLI::App& why =
        *app.add_subcommand("why", "Say why a name last ran, why it would run now, and what pulls it in");
    why.add_option("NAME", options.names, "An output or a source")
        ->type_name("")
        ->required()
        ->expected(1)
        ->allow_extra_args(false);
    add_platform_option(why, options);
    add_location_options(why, options);

    CLI::App& clean = *app.add_subcommand("clean", "Remove what Kiln wrote in the project, and nothing else");
    add_location_options(clean, options);

    std::string key_folder;
    CLI::App& keygen =
        *app.add_subcommand("keygen", "Create a farm's keys: DIR/worker.key and DIR/client.key");
    keygen.add_option("DIR", key_folder, "Created if needed")->type_name("")->required();

    try {
        app.parse(argument_count, arguments);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? 0 : 2;
    }
    if (build || get) use_fixed_environment();
    Interrupt::listen();
    raise_descriptor_limit();
    if (build) return build_command(options);
    if (get) return get_command(options);
    if (why) return why_command(options);
    if (clean) return clean_command(options);
    if (keygen) return keygen_command(key_folder);
    std::cerr << app.help();
    return 2;
}

}  // namespace
}  // namespace kiln::cli

int main(int argument_count, char** arguments) {
    return kiln::run_program("kiln", [&] { return kiln::cli::run(argument_count, arguments); });
}
