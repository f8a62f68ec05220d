#include "coordinator/service/service.hpp"

#include "common/machine.hpp"
#include "common/name.hpp"
#include "coordinator/execute/farm_options.hpp"
#include "coordinator/service/asset_task.hpp"
#include "coordinator/service/build_task.hpp"
#include "coordinator/service/task_loop.hpp"

#include <future>

namespace kiln::service {
namespace {

// A function to be called with the project.
class Errand final : public Task {
public:
    Errand(build::Observer& log, bool is_urgent, std::function<void(Resident&)> work)
        : log_(log), is_urgent_(is_urgent), work_(std::move(work)) {}

    // Once, if at all. The error is handed over, so that only one thread ever holds it.
    std::future<std::exception_ptr> outcome() { return done_.emplace().get_future(); }

    bool is_urgent() const override { return is_urgent_; }
    build::Observer& observer() override { return log_; }
    void perform(Resident& resident) override {
        work_(resident);
        if (done_) done_->set_value(nullptr);
    }
    void fail(std::exception_ptr error) override {
        if (done_) done_->set_value(std::move(error));
    }

private:
    build::Observer& log_;
    const bool is_urgent_;
    std::function<void(Resident&)> work_;
    std::optional<std::promise<std::exception_ptr>> done_;
};

// A dry run of the platforms that have been built, after which their files are known and watched.
void warm_up(Resident& resident) {
    build::Workspace& workspace = resident.workspace();
    std::vector<const project::Platform*> platforms;
    for (const project::Platform& platform : workspace.project.platforms) {
        if (status_of(workspace.out.path_of(platform.name).c_str())) platforms.push_back(&platform);
    }
    if (platforms.empty()) platforms = workspace.choose_platforms({});
    build::Activities activities;
    build::Pass pass(workspace, {.platforms = platforms, .residence = &resident}, activities);
    for (const project::Platform* platform : platforms) {
        for (const std::string& target : workspace.project.targets) pass.want_target(*platform, target);
    }
    pass.run();
}

build::Locations with_root(build::Locations locations) {
    locations.project = project::find_project_root(locations.project);
    return locations;
}

}  // namespace

class Service::Loop {
public:
    Loop(const build::Locations& given, build::Observer& log, std::size_t max_watches)
        : locations(with_root(given)),
          folders(build::Layout::resolve(locations)),
          household{locations.preferences, log},
          tasks(locations, household, max_watches, std::make_shared<Errand>(log, false, service::warm_up)) {}

    void call(bool is_urgent, std::function<void(Resident&)> work) {
        const auto errand = std::make_shared<Errand>(household.log, is_urgent, std::move(work));
        std::future<std::exception_ptr> outcome = errand->outcome();
        if (!tasks.post(errand)) throw Stopping();
        if (const std::exception_ptr error = outcome.get()) std::rethrow_exception(error);
    }

    const build::Locations locations;
    const build::Layout::Folders folders;
    Household household;
    const std::shared_ptr<AssetTask> assets = std::make_shared<AssetTask>(household);
    TaskLoop tasks;
};

Service::Service(const build::Locations& locations, build::Observer& log, std::size_t max_watches)
    : loop_(std::make_unique<Loop>(locations, log, max_watches)) {}

Service::~Service() = default;

void Service::warm_up() {
    loop_->call(false, [this](Resident& resident) {
        resident.executor_for(nullptr, true, resident.workspace().preferences, loop_->household.preferences);
        service::warm_up(resident);
    });
}

const std::string& Service::root() const {
    return loop_->folders.root;
}

const std::string& Service::out() const {
    return loop_->folders.out;
}

const std::string& Service::state_root() const {
    return loop_->folders.state_root;
}

void Service::build(BuildOrder order) {
    const std::stop_token cancelled = order.cancelled;
    const auto task = std::make_shared<BuildTask>(loop_->household, std::move(order));
    task->on_cancel.emplace(cancelled,
                            [&tasks = loop_->tasks, address = task.get()] { tasks.attend_to(address); });
    if (!loop_->tasks.post(task)) task->fail(std::make_exception_ptr(Stopping()));
}

void Service::fetch(AssetRequest request) {
    loop_->assets->add(std::move(request));
    loop_->tasks.post(loop_->assets);
}

void Service::visit(const std::function<void(build::Workspace&)>& look) {
    loop_->call(true, [&](Resident& resident) { look(resident.workspace()); });
}

std::vector<build::Explanation> Service::explain(const std::string& name,
                                                 const std::vector<std::string>& platforms,
                                                 const project::Preferences& preferences) {
    std::vector<build::Explanation> explanations;
    loop_->call(true, [&](Resident& resident) {
        build::Workspace& workspace = resident.workspace();
        const project::Preferences settled =
            project::settle_preferences(workspace.project.preferences, preferences);
        cache::Cache cache(settled, settled.local_slots.value_or(core_count()),
                           [&](const std::string& message) { workspace.observer.warn(message); });
        explanations =
            build::explain(workspace, cache, workspace.choose_platforms(platforms), name, &resident);
    });
    return explanations;
}

void Service::witness_all(MakeWitness make_witness) {
    loop_->household.make_witness = std::move(make_witness);
}

void Service::stop() {
    loop_->tasks.stop();
}

}  // namespace kiln::service
