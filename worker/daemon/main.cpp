// kiln-worker's command line.
#include "common/process.hpp"
#include "worker/daemon/daemon.hpp"

#include <CLI/CLI.hpp>

#include <future>

namespace {

int serve(int argument_count, char** arguments) {
    using namespace kiln;
    std::string listen, key_file, folder;
    unsigned slots = core_count();

    CLI::App app(
        "Runs actions for Kiln builds. Programs and files arrive from each build as they are needed.",
        "kiln-worker");
    app.set_version_flag("--version", "kiln-worker " KILN_VERSION);
    app.add_option("--listen", listen, "Where to listen; port 0 picks one")
        ->type_name("HOST:PORT")
        ->required();
    app.add_option("--key", key_file, "The worker.key from `kiln keygen`")->type_name("FILE")->required();
    app.add_option("--dir", folder, "The worker's own folder, for the files it receives")
        ->type_name("DIR")
        ->required();
    app.add_option("--slots", slots, "Actions to run at once (default: one a core)")
        ->type_name("N")
        ->check(CLI::Range(1, 4096).description(""));
    try {
        app.parse(argument_count, arguments);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? 0 : 2;
    }

    const auto stop = std::make_shared<std::promise<void>>();
    const std::future<void> stopped = stop->get_future();
    on_stop_signal([stop](int /*signal*/) { stop->set_value(); });
    raise_descriptor_limit();

    Address address = Address::parse(listen);
    const worker::Daemon daemon(address, Keys::load(key_file, Keys::Role::worker), folder, slots);
    address.port = daemon.port();
    fmt::print("listening on {}\n", address.text());
    std::fflush(stdout);
    stopped.wait();
    return 0;
}

}  // namespace

int main(int argument_count, char** arguments) {
    return kiln::run_program("kiln-worker", [&] { return serve(argument_count, arguments); });
}
