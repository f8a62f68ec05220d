#include "coordinator/service/command_client.hpp"

#include "common/environment.hpp"
#include "common/local_socket.hpp"
#include "common/pipe.hpp"
#include "coordinator/service/command_protocol.hpp"

namespace kiln::service {
namespace {

using said::What;

// Passes each event to `take` until that returns true. Returns whether it did.
bool converse(const build::Locations& locations, said::CommandT command,
              const std::function<bool(const said::EventT&, const Pipe&)>& take) {
    const build::Layout::Folders folders = build::Layout::resolve(locations);
    File connection(connect_locally(folders.root, command_socket), "the service");
    if (!connection) return false;
    const Pipe pipe(std::move(connection));
    command.setting = describe_setting(folders);
    for (char** entry = user_environment(); *entry != nullptr; ++entry)
        command.environment.emplace_back(*entry);
    command.preferences = std::make_unique<said::PreferencesT>(to_said(locations.preferences));
    pipe.send_bytes(wire::pack(command));
    while (const std::optional<wire::Bytes> bytes = pipe.receive_bytes()) {
        for (const said::EventT& event : wire::unpack<said::EventsT>(*bytes).events) {
            if (event.what == What::declined) return false;
            if (take(event, pipe)) return true;
        }
    }
    return false;
}

void retell(const said::EventT& event, Witness& witness) {
    const build::ActionName action{event.platform, event.text};
    const std::chrono::microseconds duration(event.number);
    switch (event.what) {
        case What::note: return witness.note(event.text);
        case What::warning: return witness.warn(event.text);
        case What::began: return witness.began(event.number != 0);
        case What::queued: return witness.queued(action, duration);
        case What::started: return witness.started(action, event.worker);
        case What::stopped: return witness.stopped(action);
        case What::ended:
            return witness.ended(
                {action, static_cast<build::Verdict>(event.verdict), event.log, event.worker, duration});
        default: return witness.finished(from_said(event));
    }
}

}  // namespace

bool order_from_service(const build::Locations& locations, const BuildOrder& order, bool wants_starts,
                        File* output) {
    said::CommandT command;
    command.verb = order.is_get ? said::Verb::get : said::Verb::build;
    command.names = order.targets;
    command.platforms = order.platforms;
    command.repeats = order.repeats;
    command.wants_starts = wants_starts;
    return converse(locations, std::move(command), [&](const said::EventT& event, const Pipe& pipe) {
        if (event.has_output && output != nullptr) {
            std::optional<Pipe::Files> files = pipe.receive_files();
            if (!files) return false;
            *output = std::move(files->front());
        }
        retell(event, *order.witness);
        return event.what == What::finished && !order.repeats;
    });
}

std::optional<build::Explanation> explanation_from_service(const build::Locations& locations,
                                                           const std::string& name,
                                                           const std::vector<std::string>& platforms) {
    said::CommandT command;
    command.verb = said::Verb::why;
    command.names = {name};
    command.platforms = platforms;
    std::optional<build::Explanation> explanation;
    converse(locations, std::move(command), [&](const said::EventT& event, const Pipe& /*pipe*/) {
        if (const std::exception_ptr error = from_said(event).error) std::rethrow_exception(error);
        explanation = {event.text, event.number == 0};
        return true;
    });
    return explanation;
}

}  // namespace kiln::service
