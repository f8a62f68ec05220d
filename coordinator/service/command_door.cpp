// Carries out the commands of `kiln`, and sends it what it is to show.
#include "common/environment.hpp"
#include "common/local_socket.hpp"
#include "common/pipe.hpp"
#include "common/scope_exit.hpp"
#include "coordinator/service/command_protocol.hpp"
#include "coordinator/service/doors.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <algorithm>
#include <list>

namespace kiln::service {
namespace {

using said::What;

// Keeps what happens until the client's thread sends it, so that a stopped client holds up no build.
class Outbox final : public Witness {
public:
    explicit Outbox(bool wants_starts) : wants_starts_(wants_starts) {}

    void note(const std::string& message) override { add(What::note, {{}, message}); }
    void warn(const std::string& message) override { add(What::warning, {{}, message}); }
    void began(bool has_several_platforms) override { add(What::began, {}, has_several_platforms ? 1 : 0); }
    void queued(build::ActionName action, std::chrono::microseconds last) override {
        add(What::queued, action, last.count());
    }
    void started(build::ActionName action, std::string_view worker) override {
        if (wants_starts_) add(What::started, action, 0, worker);
    }
    void stopped(build::ActionName action) override {
        if (wants_starts_) add(What::stopped, action);
    }
    void ended(const build::ActionEnd& end) override {
        said::EventT event = make(What::ended, end.action, end.duration.count(), end.worker);
        event.verdict = static_cast<std::uint8_t>(end.verdict);
        event.log.assign(end.log.begin(), end.log.end());
        add(std::move(event));
    }
    void finished(const BuildEnd& end) override {
        if (end.output) output_ = File(fcntl(end.output.descriptor(), F_DUPFD_CLOEXEC, 0), end.output.path());
        add(to_said(end));
    }

    // Until the client hangs up, which it does once it has heard enough.
    void deliver_to(const Pipe& pipe) {
        std::array<pollfd, 2> watched = {
            {{pipe.descriptor(), POLLRDHUP, 0}, {bell_.descriptor(), POLLIN, 0}}};
        while (TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), -1)) > 0 && watched[0].revents == 0) {
            eventfd_t rings = 0;
            eventfd_read(bell_.descriptor(), &rings);
            std::unique_lock lock(mutex_);
            const said::EventsT batch = std::exchange(waiting_, {});
            lock.unlock();
            pipe.send_bytes(wire::pack(batch));
            if (!batch.events.empty() && batch.events.back().has_output)
                pipe.send_files({output_.descriptor(), output_.descriptor(), output_.descriptor()});
        }
    }

    void add(said::EventT event) {
        const std::scoped_lock lock(mutex_);
        // The file must follow the event that tells of it.
        if (std::exchange(has_output_, has_output_ || event.has_output)) return;
        if (waiting_.events.empty()) eventfd_write(bell_.descriptor(), 1);
        waiting_.events.push_back(std::move(event));
    }

private:
    static said::EventT make(What what, build::ActionName action, std::int64_t number,
                             std::string_view worker) {
        said::EventT event;
        event.what = what;
        event.text = action.name;
        event.platform = action.platform;
        event.number = static_cast<std::uint64_t>(number);
        event.worker = worker;
        return event;
    }
    void add(What what, build::ActionName action, std::int64_t number = 0, std::string_view worker = {}) {
        add(make(what, action, number, worker));
    }

    const bool wants_starts_;
    const File bell_{eventfd(0, EFD_CLOEXEC), "a client"};
    std::mutex mutex_;
    said::EventsT waiting_;
    bool has_output_ = false;
    File output_;
};

// Tools get the service's variables, and a cache inside the project is no part of it.
bool suits(const build::Workspace& workspace, const project::Preferences& settled,
           const std::vector<std::string>& environment) {
    const auto is_shared = [&](const std::string& name) {
        const auto theirs = std::ranges::find_if(
            environment, [&](const std::string& entry) { return entry.starts_with(name + '='); });
        return user_variable(name) ==
               (theirs == environment.end() ? std::nullopt : std::optional(theirs->substr(name.size() + 1)));
    };
    for (const project::Platform& platform : workspace.project.platforms) {
        for (const project::Rule& rule : platform.rules) {
            if (!std::ranges::all_of(rule.passed_variables, is_shared)) return false;
        }
    }
    return workspace.caches_in_project(settled) == workspace.caches_in_project(workspace.preferences);
}

class CommandDoor final : public Door {
public:
    explicit CommandDoor(Service& service)
        : service_(service),
          setting_(describe_setting({service.root(), service.out(), service.state_root()})),
          listener_(listen_locally(service.root(), command_socket), service.root()) {
        if (!listener_ && errno == EADDRINUSE)
            throw Error("{}: another `kiln serve` has this project already", service.root());
        if (!listener_) throw_system_error(service.root(), "listen for commands");
        porter_ = std::thread([this] { admit(); });
    }

    ~CommandDoor() override {
        shutdown(listener_.descriptor(), SHUT_RDWR);
        porter_.join();
        for (const Visit& visit : visits_) visit.pipe.hang_up();
    }

    std::vector<std::string> addresses() const override { return {}; }

private:
    struct Visit {
        explicit Visit(int connection) : pipe(File(connection, "a client")) {}

        const Pipe pipe;
        std::atomic<bool> is_over = false;
        std::jthread thread;
    };

    void admit() {
        for (int connection = 0; (connection = accept_locally(listener_.descriptor())) >= 0;) {
            visits_.remove_if([](const Visit& visit) { return visit.is_over.load(); });
            Visit& visit = visits_.emplace_back(connection);
            visit.thread = std::jthread([this, &visit] {
                try {
                    serve(visit.pipe);
                } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
                    // The client then goes on alone.
                }
                visit.pipe.hang_up();
                visit.is_over = true;
            });
        }
        // Out of descriptors, perhaps. Clients must not wait for an answer.
        shutdown(listener_.descriptor(), SHUT_RDWR);
    }

    void serve(const Pipe& pipe) {
        auto command = wire::unpack<said::CommandT>(pipe.receive_bytes().value_or(wire::Bytes()));
        const auto outbox = std::make_shared<Outbox>(command.wants_starts);
        const std::stop_source cancel;
        const ScopeExit afterwards([&] { cancel.request_stop(); });
        if (command.setting != setting_ || !command.preferences) {
            outbox->finished({.was_declined = true});
        } else if (command.verb == said::Verb::why) {
            outbox->add(explain(command));
        } else {
            service_.build({.origin = BuildOrder::Origin::command_line,
                            .targets = command.names,
                            .platforms = command.platforms,
                            .preferences = from_said(*command.preferences),
                            .is_get = command.verb == said::Verb::get,
                            .repeats = command.repeats,
                            .witness = outbox,
                            .cancelled = cancel.get_token(),
                            .suits = [environment = std::move(command.environment)](const auto& workspace,
                                                                                    const auto& settled) {
                                return suits(workspace, settled, environment);
                            }});
        }
        outbox->deliver_to(pipe);
    }

    said::EventT explain(const said::CommandT& command) {
        try {
            said::EventT event = to_said(BuildEnd());
            for (const build::Explanation& explanation :
                 service_.explain(command.names.at(0), command.platforms, from_said(*command.preferences))) {
                event.text += explanation.text;
                if (!explanation.is_known) event.number = 1;
            }
            return event;
        } catch (const std::exception&) {
            return to_said(BuildEnd{.error = std::current_exception()});
        }
    }

    Service& service_;
    const std::string setting_;
    const File listener_;
    std::list<Visit> visits_;
    std::thread porter_;
};

}  // namespace

std::unique_ptr<Door> open_command_door(Service& service) {
    return std::make_unique<CommandDoor>(service);
}

}  // namespace kiln::service
