// `kiln serve`.
#include "common/scope_exit.hpp"
#include "common/text.hpp"
#include "coordinator/cli/commands.hpp"
#include "coordinator/cli/console.hpp"
#include "coordinator/cli/interrupt.hpp"
#include "coordinator/service/doors.hpp"

#include <unistd.h>

namespace kiln::cli {

int serve_command(const Options& options) {
    Console log(true);
    service::Service service(options.locations, log, options.max_watches);
    std::vector<std::unique_ptr<service::Door>> doors;
    // Before the doors go, even if one cannot be opened.
    const ScopeExit stop([&] { service.stop(); });
    const Interrupt interrupt(
        [&](Interrupt::Cause /*cause*/) { stop_within_moments([&] { service.stop(); }); });

    doors.push_back(service::open_command_door(service));
    service::EngineDoorOptions engines{.key_file = options.engine_key_file};
    if (options.engine_address) engines.address = Address::parse(*options.engine_address);
    doors.push_back(service::open_engine_door(service, engines, log));
    service::PageDoorOptions page{.editor_url = options.editor_url};
    if (options.page_address) page.address = Address::parse(*options.page_address);
    doors.push_back(service::open_page_door(service, page, log));
    service.warm_up();
    for (const std::unique_ptr<service::Door>& door : doors) {
        for (const std::string& line : door->addresses()) fmt::print("{}\n", line);
    }
    fmt::print("serving {}\n", printable(service.root()));
    std::fflush(stdout);
    for (;;) pause();
}

}  // namespace kiln::cli
