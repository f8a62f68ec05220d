// A piece of work for the service's thread, which performs one at a time.
#pragma once

#include "coordinator/service/resident.hpp"
#include "coordinator/service/service.hpp"

namespace kiln::service {

using MakeWitness = std::function<std::shared_ptr<Witness>(const BuildOrder&)>;

// What tasks know of the service.
struct Household {
    project::Preferences preferences;  // From its own command line
    build::Observer& log;
    MakeWitness make_witness;
    std::uint64_t openings = 0;  // Node ids last only until this grows
};

class Task {
public:
    virtual ~Task() = default;

    virtual bool is_urgent() const = 0;
    virtual bool is_cancelled() const { return false; }
    // Whether it is to be performed again after each change, until it is cancelled. From any thread.
    virtual bool follows_changes() const { return false; }
    // Hears of its passes.
    virtual build::Observer& observer() = 0;

    // Throws build::SetAside if it is to be called again.
    virtual void perform(Resident& resident) = 0;
    // If that threw anything else, or could not be called.
    virtual void fail(std::exception_ptr error) = 0;
};

// Passes what happens in a build on to those who follow it.
class Audience final : public build::Observer {
public:
    // Messages go to the log unless the order has a witness.
    Audience(const Household& household, const BuildOrder& order) : household_(household), order_(order) {}

    // Does nothing if it has begun.
    void begin(bool has_several_platforms);
    bool has_begun() const { return has_begun_; }
    void finish(const BuildEnd& end);

    void note(const std::string& message) override;
    void warn(const std::string& message) override;
    void queued(build::ActionName action, std::chrono::microseconds last_duration) override;
    void started(build::ActionName action, std::string_view worker) override;
    void stopped(build::ActionName action) override;
    void ended(const build::ActionEnd& end) override;

private:
    template <class Tell>
    void tell_all(const Tell& tell);

    const Household& household_;
    const BuildOrder& order_;
    std::mutex mutex_;
    std::atomic<bool> has_begun_ = false;
    std::shared_ptr<Witness> further_;
};

std::string message_of(const std::exception_ptr& error);

}  // namespace kiln::service
