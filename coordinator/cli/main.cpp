// kiln's command line.
#include "common/environment.hpp"
#include "common/process.hpp"
#include "coordinator/cli/commands.hpp"
#include "coordinator/cli/interrupt.hpp"

#include <CLI/CLI.hpp>

#include <filesystem>

namespace kiln::cli {
namespace {

void add_location_options(CLI::App& command, Options& options) {
    build::Locations& locations = options.locations;
    command.add_option("-C", locations.project, "The project (default: the nearest kiln.toml upwards)")
        ->type_name("DIR");
    command.add_option("--out", locations.out, "Where outputs go, in place of out/")->type_name("DIR");
    command.add_option("--state", locations.state, "Where state goes, in place of .kiln/")->type_name("DIR");
}

// For commands that need no project.
void add_settings_option(CLI::App& command, Options& options) {
    command.add_option("-C", options.locations.project, "The project whose settings apply, if any")
        ->type_name("DIR");
}

void add_platform_option(CLI::App& command, Options& options,
                         const std::string& usual = "the first declared") {
    command
        .add_option("-p,--platform", options.platforms,
                    "Repeatable; 'all' for every one (default: " + usual + ")")
        ->type_name("PLATFORM")
        ->allow_extra_args(false);
}

void add_shared_cache_options(CLI::App& command, Options& options) {
    project::Preferences& preferences = options.locations.preferences;
    const auto choose = [&preferences](const std::string& location) {
        const bool is_folder = !location.empty() && !project::is_url(location);
        preferences.shared_cache =
            is_folder ? std::filesystem::absolute(location).lexically_normal().string() : location;
    };
    command
        .add_option_function<std::string>("--cache", choose,
                                          "A shared cache: a folder, or an http, https or s3 URL")
        ->type_name("DIR|URL");
    command.add_flag_callback(
        "--cache-write", [&preferences] { preferences.writes_shared_cache = true; },
        "Write to the shared cache as well as reading it");
}

void add_cache_options(CLI::App& command, Options& options) {
    add_shared_cache_options(command, options);
    command.add_flag_callback(
        "--no-cache", [&options] { options.locations.preferences.uses_cache = false; },
        "Use neither the shared cache nor the local one");
}

void add_farm_options(CLI::App& command, Options& options) {
    project::Preferences& preferences = options.locations.preferences;
    command
        .add_option_function<std::vector<std::string>>(
            "--worker",
            [&preferences](const std::vector<std::string>& given) { preferences.workers = given; },
            "A worker, or a name with the addresses of several; repeatable")
        ->type_name("HOST:PORT")
        ->allow_extra_args(false);
    command
        .add_option("--worker-file", preferences.worker_file,
                    "A file of workers, one a line, which may change meanwhile")
        ->type_name("FILE");
    command.add_option("--key", preferences.key_file, "The farm's client.key, from `kiln keygen`")
        ->type_name("FILE");
}

void add_build_options(CLI::App& command, Options& options) {
    project::Preferences& preferences = options.locations.preferences;
    command
        .add_option("-j,--jobs", preferences.local_slots,
                    "Local slots (default: one a core); 0 runs every action on workers")
        ->type_name("N")
        ->check(CLI::Range(0, 4096).description(""));
    add_farm_options(command, options);
    command
        .add_option("--priority", preferences.priority,
                    "On workers: interactive (the default) goes before nightly")
        ->type_name("CLASS")
        ->check(CLI::IsMember({"interactive", "nightly"}).description(""));
    command
        .add_option("--wait-for-workers", preferences.seconds_to_wait,
                    "How long an action waits if nothing can run it (default: 0; with a worker file, 60)")
        ->type_name("SECONDS")
        ->check(CLI::Range(0, 86400).description(""));
    command
        .add_flag_callback(
            "--no-farm", [&preferences] { preferences.workers.emplace(); },
            "Use none of the workers in your settings")
        ->excludes("--worker", "--worker-file");
    add_cache_options(command, options);
}

void add_report_options(CLI::App& command, Options& options) {
    command
        .add_option("--report", options.report_file,
                    "Write counts and failures as JSON, also when actions fail")
        ->type_name("FILE");
    command.add_option("--trace", options.trace_file, "Write a timeline of the build, for Perfetto")
        ->type_name("FILE");
}

CLI::App& add_command_on_name(CLI::App& app, Options& options, const std::string& command,
                              const std::string& description, const std::string& meaning_of_name) {
    CLI::App& added = *app.add_subcommand(command, description);
    added.add_option("NAME", options.names, meaning_of_name)
        ->type_name("")
        ->required()
        ->expected(1)
        ->allow_extra_args(false);
    add_platform_option(added, options);
    add_location_options(added, options);
    return added;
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

    CLI::App& init = *app.add_subcommand("init", "Look at a folder of assets, and write a kiln.toml for it");
    init.add_option("DIR,-C", options.locations.project, "The folder (default: the working one)")
        ->type_name("DIR");
    init.add_flag("--print", options.only_prints, "Print it, and write nothing");

    CLI::App& build = *app.add_subcommand("build", "Build names or globs, and their runtime dependencies");
    build.add_option("TARGET", options.names, "Relative to the project's root (default: project.targets)")
        ->type_name("");
    add_platform_option(build, options);
    add_location_options(build, options);
    add_build_options(build, options);
    add_report_options(build, options);
    build.add_flag("--check", options.checks,
                   "Run every action once more, and fail those whose bytes differ");

    build.add_flag("--watch", options.watches, "Stay, and build again after each change")
        ->excludes("--check", "--trace");

    CLI::App& serve =
        *app.add_subcommand("serve", "Stay resident and watch the project, for commands, engines and a page");
    add_location_options(serve, options);
    add_build_options(serve, options);
    serve.add_option("--http", options.page_address, "Where the page listens (default: loopback)")
        ->type_name("HOST:PORT");
    serve
        .add_option("--editor", options.editor_url,
                    "The page's link to a file, such as vscode://file/{path}:{line}")
        ->type_name("URL");
    CLI::Option* engine_key = serve
                                  .add_option("--engine-key", options.engine_key_file,
                                              "A worker.key from `kiln keygen`; engines use its client keys")
                                  ->type_name("FILE");
    engine_key->needs(
        serve.add_option("--engines", options.engine_address, "Also serve engines on other machines")
            ->type_name("HOST:PORT")
            ->needs(engine_key));
    serve
        .add_option("--max-watches", options.max_watches,
                    "Folders past this many are checked at each request instead")
        ->type_name("N");

    CLI::App& get = add_command_on_name(app, options, "get",
                                        "Build one name if needed, and write its bytes to standard output",
                                        "A name that a rule derives");
    add_build_options(get, options);
    add_report_options(get, options);

    CLI::App& why = add_command_on_name(app, options, "why",
                                        "Say why a name last ran, why it would run now, and what pulls it in",
                                        "An output or a source");
    add_cache_options(why, options);
    const CLI::App& log = add_command_on_name(app, options, "log", "Print the log of an action's last run",
                                              "One of its outputs");

    CLI::App& deps =
        add_command_on_name(app, options, "deps", "List what an action used when it last succeeded",
                            "One of its outputs; with --reverse, any name or a tool's file");
    deps.add_flag("-r,--reverse", options.is_reverse, "List the actions that used NAME instead");
    deps.add_flag("--recursive", options.is_recursive, "Go on through the outputs that are found");
    deps.add_option("--format", options.format, "text (the default), json, or dot for Graphviz")
        ->type_name("FORMAT")
        ->check(CLI::IsMember({"text", "json", "dot"}).description(""));

    CLI::App& inspect = *app.add_subcommand("inspect", "Describe a cooked file or a pack");
    inspect.add_option("FILE", options.file, "Its path, such as out/pc/rock.mesh")->type_name("")->required();
    inspect.add_option("ENTRY", options.entry, "Describe this entry of the pack instead")->type_name("");
    inspect
        .add_option("--schema", options.schema,
                    "The .fbs file of cooked settings, or of a format of your own")
        ->type_name("FILE");
    inspect.add_flag("--json", options.is_json, "Print all of a FlatBuffer, or a pack's index, as JSON");
    inspect.add_flag("--verify", options.verifies, "Check each entry of a pack against its digest");
    inspect.add_flag("--extract", options.extracts, "Write the entry's bytes to standard output")
        ->needs("ENTRY");

    CLI::App& processors = *app.add_subcommand("processors", "List the processors and their settings");
    processors.add_option("NAME", options.names, "Only these")->type_name("");
    processors.add_option("-C", options.locations.project, "The project whose plugins to list too, if any")
        ->type_name("DIR");
    processors.add_flag("--json", options.is_json, "Print them as JSON");

    CLI::App& db = *app.add_subcommand("db", "Export assets, sizes, times and references to SQLite");
    db.add_option("FILE", options.file, "Default: assets.db in the state folder")->type_name("");
    add_platform_option(db, options, "all");
    add_location_options(db, options);

    CLI::App& shell = add_command_on_name(
        app, options, "shell", "Open a shell in the sandbox of a tool's action", "One of its outputs");
    add_build_options(shell, options);

    CLI::App& cache =
        *app.add_subcommand("cache", "Look after the local cache, or a shared folder given with --cache");
    cache.require_subcommand(1);
    const auto add_cache_command = [&](const std::string& name, const std::string& description) -> CLI::App& {
        CLI::App& command = *cache.add_subcommand(name, description);
        add_settings_option(command, options);
        add_shared_cache_options(command, options);
        return command;
    };
    const CLI::App& stats = add_cache_command("stats", "Print its size, and how often it has helped");
    CLI::App& gc = add_cache_command("gc", "Remove what was used least recently, down to its size limit");
    gc.add_option("--max-size", options.max_size, "In place of the limit, such as 500GiB")->type_name("SIZE");
    const CLI::App& verify = add_cache_command("verify", "Check every file, and remove the damaged ones");
    CLI::App& forget = add_command_on_name(
        cache, options, "forget", "Drop an action's results, so that it runs again", "One of its outputs");
    add_shared_cache_options(forget, options);

    CLI::App& clean = *app.add_subcommand("clean", "Remove what Kiln wrote in the project, and nothing else");
    add_location_options(clean, options);

    CLI::App& farm =
        *app.add_subcommand("farm", "Show the workers: their slots, who is using them, and why any are idle");
    add_settings_option(farm, options);
    add_farm_options(farm, options);
    farm.add_flag("--once", options.is_once, "Print the table once, even on a terminal");
    farm.add_flag("--json", options.is_json, "Print it once, as JSON");
    CLI::App& keygen =
        *app.add_subcommand("keygen", "Create a farm's keys: DIR/worker.key and DIR/client.key");
    keygen.add_option("DIR", options.key_folder, "Created if needed")->type_name("")->required();
    keygen.add_option("--add", options.added_key, "Create DIR/NAME.key, and admit it in DIR/worker.key")
        ->type_name("NAME");
    keygen.add_option("--revoke", options.revoked_key, "Take a client out of DIR/worker.key")
        ->type_name("NAME")
        ->excludes("--add");

    try {
        app.parse(argument_count, arguments);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? 0 : 2;
    }
    if (build || get || shell || serve) use_fixed_environment();
    Interrupt::listen(arguments);
    raise_descriptor_limit();
    if (build) return build_command(options);
    if (serve) return serve_command(options);
    if (get) return get_command(options);
    if (shell) return shell_command(options);
    if (why) return why_command(options);
    if (log) return log_command(options);
    if (deps) return deps_command(options);
    if (stats) return cache_stats_command(options);
    if (gc) return cache_gc_command(options);
    if (verify) return cache_verify_command(options);
    if (forget) return cache_forget_command(options);
    if (init) return init_command(options);
    if (inspect) return inspect_command(options);
    if (processors) return processors_command(options);
    if (db) return db_command(options);
    if (clean) return clean_command(options);
    if (keygen) return keygen_command(options);
    if (farm) return farm_command(options);
    std::cerr << app.help();
    return 2;
}

}  // namespace
}  // namespace kiln::cli

int main(int argument_count, char** arguments) {
    return kiln::run_program("kiln", [&] { return kiln::cli::run(argument_count, arguments); });
}
