// Keeps a build connected to the workers on its roster, as they come, go and come back.
#pragma once

#include "common/ticker.hpp"
#include "coordinator/execute/remote_executor.hpp"
#include "coordinator/execute/roster.hpp"
#include "coordinator/execute/scheduler.hpp"

#include <set>

namespace kiln::execute {

struct FarmOptions {
    Roster roster;
    Introduction introduction;
    Duration patience{};  // For an action that no site can take
};

struct Notices {
    Warn warn;
    Warn note;
};

class Farm {
public:
    Farm(FarmOptions options, bool has_local_slots, Scheduler& scheduler, Notices notices);
    ~Farm();

private:
    struct Member {
        std::string name;
        Site* site = nullptr;
        std::unique_ptr<RemoteExecutor> remote;
        std::optional<Terms> terms;  // Since it last connected
        bool is_listed = true;
        bool is_usable = false;
        bool is_leaving = false;  // The connection ends when it has nothing left to run
        bool is_gone = false;
        Time retry_at;
        std::optional<std::string> last_said;
        wire::DemandT demand;
    };

    void read_roster();
    void tick();
    // These need the mutex.
    void connect(const std::string& address, Member& member);
    void take_offer(Member& member, const wire::WelcomeT& welcome, const wire::OfferT& offer);
    void do_without(Member& member, const std::string& reason, const Warn& say);
    void say_if_alone();

    FarmOptions options_;
    const bool has_local_slots_;
    Scheduler& scheduler_;
    const Notices notices_;

    std::mutex mutex_;
    std::map<std::string, Member> members_;  // By numeric address
    std::set<std::string> said_once_;
    bool has_read_roster_ = false;
    bool has_said_alone_ = false;
    bool has_said_wait_ = false;
    bool has_had_worker_ = false;
    // A paused run may still refer to one.
    std::vector<std::unique_ptr<RemoteExecutor>> retired_;
    std::optional<Ticker> roster_ticker_;
    std::optional<Ticker> ticker_;
};

}  // namespace kiln::execute
