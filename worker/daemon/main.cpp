// kiln-worker's command line.
#include "common/text.hpp"
#include "worker/daemon/log.hpp"
#include "worker/daemon/monitoring.hpp"
#include "worker/daemon/warden.hpp"

#include <CLI/CLI.hpp>

#include <csignal>
#include <semaphore>

namespace kiln::worker {
namespace {

struct Options {
    SiteOptions site;
    std::string listen;
    std::string key_file;
    std::optional<std::string> http;
    unsigned kept_cores = 0;
    unsigned drain_seconds = 60;
};

void add_options(CLI::App& app, Options& options) {
    const auto add_size = [&](const std::string& name, auto& size, const std::string& description) {
        const auto read = [&size, name](const std::string& text) {
            try {
                size = parse_size(text);
            } catch (const Error& error) {
                throw CLI::ValidationError(name, error.what());
            }
        };
        app.add_option_function<std::string>(name, read, description)->type_name("SIZE");
    };
    app.set_version_flag("--version", "kiln-worker " KILN_VERSION);
    app.add_option("--listen", options.listen, "Where to listen; port 0 picks one")
        ->type_name("HOST:PORT")
        ->required();
    app.add_option("--key", options.key_file, "The worker.key from `kiln keygen`; read again when it changes")
        ->type_name("FILE")
        ->required();
    app.add_option("--dir", options.site.folder, "The worker's own folder, for the files it receives")
        ->type_name("DIR")
        ->required();
    app.add_option("--slots", options.site.slots,
                   "Actions to run at once (default: one for each core it may use)")
        ->type_name("N")
        ->check(CLI::Range(1, 4096).description(""));
    app.add_option("--keep-cores", options.kept_cores, "Cores to leave to the machine's owner")
        ->type_name("N")
        ->check(CLI::Range(0, 4096).description(""));
    add_size("--keep-memory", options.site.kept_memory,
             "Start nothing while less is available (default: 2GiB, or less on a small machine)");
    add_size("--store-size", options.site.store_size,
             "The most to keep of the files it receives (default: 50GiB)");
    app.add_option("--label", options.site.labels,
                   "Something that rules may require, such as gpu; repeatable")
        ->type_name("NAME")
        ->delimiter(',')
        ->allow_extra_args(false);
    app.add_option("--http", options.http, "Where to serve /metrics and /healthz")->type_name("HOST:PORT");
    app.add_option("--drain", options.drain_seconds,
                   "How long running actions get after SIGTERM (default: 60)")
        ->type_name("SECONDS")
        ->check(CLI::Range(0, 86400).description(""));
}

void announce(std::string_view what, Address address, std::uint16_t port) {
    address.port = port;
    fmt::print("{} on {}\n", what, address.text());
    std::fflush(stdout);
}

int serve(int argument_count, char** arguments) {
    if (argument_count == 3 && arguments[1] == warden_option) be_warden(arguments[2]);
    Options options;
    CLI::App app(
        "Runs actions for Kiln builds. Programs and files arrive from each build as they are needed.",
        "kiln-worker");
    add_options(app, options);
    try {
        app.parse(argument_count, arguments);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? 0 : 2;
    }

    leave_cores(options.kept_cores);
    raise_descriptor_limit();
    // SIGINT counts twice: the first starts the drain, and the second ends it.
    static std::counting_semaphore<> signals(0);
    on_stop_signal([](int signal) { signals.release(signal == SIGINT ? 2 : 1); });

    const Address address = Address::parse(options.listen);
    Site site(options.site);
    Daemon daemon(site, address, options.key_file);
    std::optional<HttpServer> http;
    if (options.http) {
        const Address pages = Address::parse(*options.http);
        http.emplace(pages, HttpServer::of_pages(
                                [&](std::string_view path) { return monitoring_page(path, daemon, site); }));
        announce("http", pages, http->port());
    }
    log(wire::Level::note, "started",
        {{"version", KILN_VERSION},
         {"port", daemon.port()},
         {"slots", site.slots().machine().slots},
         {"memory_mib", site.slots().machine().memory_mib}});
    announce("listening", address, daemon.port());

    signals.acquire();
    daemon.drain();
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(options.drain_seconds);
    while (daemon.has_clients() && !signals.try_acquire_for(std::chrono::milliseconds(50)) &&
           std::chrono::steady_clock::now() < deadline) {
    }
    log(wire::Level::note, "stopped", {{"busy_slots", site.slots().use().busy_slots}});
    return 0;
}

}  // namespace
}  // namespace kiln::worker

int main(int argument_count, char** arguments) {
    return kiln::run_program("kiln-worker", [&] { return kiln::worker::serve(argument_count, arguments); });
}
