// A project kept in memory and watched, and what can be asked of it. Its doors (the command line, engines and
// the page) use nothing else. Every answer reflects each change made before the question was asked.
#pragma once

#include "coordinator/build/summary.hpp"
#include "coordinator/build/why.hpp"

#include <exception>
#include <stop_token>

namespace kiln::service {

// The error of all that is unfinished when a service stops.
struct Stopping : Error {
    Stopping() : Error("the service is stopping") {}
};

struct BuildEnd {
    build::Summary summary;
    std::exception_ptr error;  // If the build could not be carried out: an Error, or a UsageError
    bool was_cancelled = false;
    bool was_declined = false;
    File output;  // Of a `get` that succeeded
};

// Follows one build. Called from any thread, and must never wait. Text is valid only during the call.
class Witness : public build::Observer {
public:
    virtual void began(bool has_several_platforms) = 0;
    // Always comes, even without `began`.
    virtual void finished(const BuildEnd& end) = 0;
};

struct BuildOrder {
    enum class Origin { command_line, page, assets };

    Origin origin = Origin::page;
    std::vector<std::string> targets;    // Normalized. If there are none, the project's own
    std::vector<std::string> platforms;  // As for -p
    project::Preferences preferences;    // Over the service's own, unless from the command line
    bool is_get = false;                 // One name, without its runtime dependencies, ahead of other builds
    bool repeats = false;                // Again after each change that matters to it, until it is cancelled
    std::shared_ptr<Witness> witness;    // May be null
    std::stop_token cancelled;
    // If there is one and it returns false, given the settled preferences, the order is declined.
    std::function<bool(const build::Workspace&, const project::Preferences&)> suits;
};

// A cooked file as it is now, or why there is none.
struct Asset {
    std::string problem;               // Empty if it was cooked
    bool is_unknown = false;           // The problem is that no rule builds the name
    std::shared_ptr<const File> file;  // Open, so later builds do not affect it
    Content content;
    std::vector<std::string> runtime_dependencies;  // Some may hold placeholders such as {lang}
};

struct AssetRequest {
    std::string platform;  // Empty for the first
    std::string name;      // Anything: it is checked, and only derived names are served
    // After the first answer, there is another whenever the bytes, the references or the problem change.
    bool subscribes = false;
    std::stop_token cancelled;
    // Called from any thread, one call at a time. It must never wait, but may make further requests.
    std::function<void(const Asset&)> on_answer;
};

// All of this is for any thread.
class Service {
public:
    // `log` gets the notes and warnings that belong to no one's build.
    Service(const build::Locations& locations, build::Observer& log, std::size_t max_watches = SIZE_MAX);
    ~Service();

    // Opens the project and examines all that its targets reach. Throws as a build would.
    void warm_up();

    const std::string& root() const;
    const std::string& out() const;
    const std::string& state_root() const;

    // Builds run one at a time, in order. Assets and `get` go ahead of them: what a build has started runs
    // on, and is shared with whoever wants the same.
    void build(BuildOrder order);
    void fetch(AssetRequest request);

    // These two wait, and set a running build aside meanwhile, so `look` should be brief. They throw what it
    // throws, or what opening the project does. The state is as the last builds left it; nothing is cooked.
    void visit(const std::function<void(build::Workspace&)>& look);
    std::vector<build::Explanation> explain(const std::string& name,
                                            const std::vector<std::string>& platforms,
                                            const project::Preferences& preferences);

    // Before any order. Gives each build a further witness, whoever ordered it. Each round of work on assets
    // that runs an action counts as a build too.
    void witness_all(std::function<std::shared_ptr<Witness>(const BuildOrder&)> make_witness);

    // Ends running actions and saves the state. No callback comes afterwards, and later calls fail or do
    // nothing.
    void stop();

private:
    class Loop;
    std::unique_ptr<Loop> loop_;
};

}  // namespace kiln::service
