#include "coordinator/cli/served_build.hpp"

#include "coordinator/cli/console.hpp"
#include "coordinator/cli/interrupt.hpp"
#include "coordinator/cli/terminal.hpp"
#include "coordinator/service/command_client.hpp"

#include <unistd.h>

#include <unordered_set>

namespace kiln::cli {
namespace {

using build::ActionName;

// Shows each round of an order as a build without a service is shown.
class ShownBuild final : public service::Witness {
public:
    ShownBuild(const ReportFile& report, bool is_get, bool repeats)
        : report_(report), is_get_(is_get), repeats_(repeats) {}

    void note(const std::string& message) override { console()->note(message); }
    void warn(const std::string& message) override { console()->warn(message); }
    void began(bool has_several_platforms) override { console()->show_platforms(has_several_platforms); }
    void queued(ActionName action, std::chrono::microseconds last) override {
        console()->queued(kept(action), last);
    }
    void started(ActionName action, std::string_view worker) override {
        console()->started(kept(action), worker);
    }
    void stopped(ActionName action) override { console()->stopped(kept(action)); }
    void ended(const build::ActionEnd& end) override {
        console()->ended({kept(end.action), end.verdict, end.log, end.worker, end.duration});
    }

    void finished(const service::BuildEnd& end) override {
        status = end.summary.ok() ? 0 : 1;
        try {
            if (end.error) std::rethrow_exception(end.error);
            console()->finish(end.summary, is_get_);
            report_.write(end.summary);
        } catch (const service::Stopping&) {
            return;
        } catch (const std::exception& error) {
            if (!repeats_) throw;
            console()->note(error.what());
            run_program("kiln", [&] { return report_.write_failure(error.what()), 0; });
        }
        if (repeats_) console()->note("watching for changes");
        const std::scoped_lock lock(mutex_);
        console_.reset();
        names_.clear();
    }

    void interrupt() { console()->finish_early("interrupted"); }

    int status = 0;

private:
    std::shared_ptr<Console> console() {
        const std::scoped_lock lock(mutex_);
        return console_ ? console_ : console_ = std::make_shared<Console>();
    }

    // The console knows an action by the address of its name.
    ActionName kept(ActionName action) {
        const std::scoped_lock lock(mutex_);
        const std::string_view both =
            *names_.insert(fmt::format("{}/{}", action.platform, action.name)).first;
        return {both.substr(0, action.platform.size()), both.substr(action.platform.size() + 1)};
    }

    const ReportFile& report_;
    const bool is_get_;
    const bool repeats_;
    std::mutex mutex_;
    std::unordered_set<std::string> names_;
    std::shared_ptr<Console> console_;
};

service::BuildOrder order_of(const Options& options, bool is_get, std::shared_ptr<ShownBuild> shown) {
    return {.origin = service::BuildOrder::Origin::command_line,
            .targets = is_get ? std::vector{options.single_name()} : options.targets(),
            .platforms = options.platforms,
            .preferences = options.locations.preferences,
            .is_get = is_get,
            .repeats = options.watches,
            .witness = std::move(shown)};
}

}  // namespace

std::optional<int> build_through_service(const Options& options, const ReportFile& report, File* output) {
    const auto shown = std::make_shared<ShownBuild>(report, output != nullptr, options.watches);
    const Interrupt interrupt([&](Interrupt::Cause /*cause*/) { shown->interrupt(); });
    if (!service::order_from_service(options.locations, order_of(options, output != nullptr, shown),
                                     is_terminal(STDERR_FILENO), output))
        return std::nullopt;
    return shown->status;
}

void build_after_each_change(const Options& options, const ReportFile& report) {
    build_through_service(options, report, nullptr);
    Console log(true);
    service::Service service(options.locations, log);
    const auto shown = std::make_shared<ShownBuild>(report, false, true);
    const Interrupt interrupt([&](Interrupt::Cause /*cause*/) {
        shown->interrupt();
        stop_within_moments([&] { service.stop(); });
    });
    service.build(order_of(options, false, shown));
    for (;;) pause();
}

}  // namespace kiln::cli
