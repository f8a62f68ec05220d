// The scheduler's picture of one place that runs actions: what it offers, and what it has been given.
#pragma once

#include "coordinator/execute/executor.hpp"

#include <list>
#include <unordered_set>

namespace kiln::execute {

using Time = std::chrono::steady_clock::time_point;
class Site;
struct Job;

struct Terms {
    unsigned slots = 0;
    unsigned share = slots;  // For this build
    unsigned others = 0;     // In use by other builds
    std::uint64_t memory_mib = std::numeric_limits<std::uint32_t>::max();
    std::vector<std::string> labels;
};

// Actions that the same sites and pool places suit, so that only the first need be considered.
struct Needs {
    const void* family = nullptr;
    project::Limits limits;
    bool is_tool = false;
    const SiteExecutor* paused_on = nullptr;
    bool is_last_try = false;
    std::vector<const Site*> avoided;

    auto operator<=>(const Needs&) const = default;
    bool is_large() const { return limits.cpus > 1 || limits.memory_mib > 0; }
};

// An attempt, from when it is sent until it ends.
struct Flight {
    std::shared_ptr<Job> job;
    Site* site = nullptr;
    unsigned slots = 0;
    std::uint64_t memory_mib = 0;
    Duration expected{};
    bool is_early = false;  // Sent to fetch its inputs, and to wait there for a slot
    bool is_last_try = false;
    Time since;  // Of being sent, or of getting a slot
    std::uint64_t moved_before = 0;
    std::stop_source cancel;
    std::stop_source recall;
};

using Flights = std::list<Flight>;

class Site {
public:
    enum class Room { none, early, now };

    explicit Site(std::string worker) : worker_(std::move(worker)) {}

    const std::string& worker() const { return worker_; }
    bool is_local() const { return worker_.empty(); }
    bool is_connecting() const { return executor_ == nullptr && !closed_because_; }
    bool is_open() const { return executor_ != nullptr && !closed_because_; }
    bool is_idle() const { return running_.empty() && early_.empty(); }
    SiteExecutor& executor() const { return *executor_; }
    const Terms& terms() const { return terms_; }
    Flights& running() { return running_; }
    Flights& early() { return early_; }

    void open(SiteExecutor& executor, Terms terms, Time now);
    void close(std::string reason) { closed_because_ = std::move(reason); }
    void await() { executor_ = nullptr, closed_because_.reset(); }
    // Returns false if it was closed to them already.
    bool close_to_tools(std::string reason);

    // Whether it may take such actions, now or when it has room; and if not, why.
    bool suits(const Needs& needs) const { return objection(needs) == Objection::none; }
    std::string why_unsuited(const Needs& needs) const;

    unsigned free_slots() const { return terms_.share - std::min(terms_.share, running_slots_); }
    bool has_memory_for(const Needs& needs) const {
        return reserved_mib_ + memory_for(needs) <= terms_.memory_mib;
    }
    bool has_room(bool allows_early) const;
    Room room_for(const Needs& needs, bool allows_early) const;
    // Whether the action would have to wait for another build's to end.
    bool is_contended(const Needs& needs) const;
    double load() const { return (running_slots_ + terms_.others) / static_cast<double>(terms_.slots); }
    // How long before a slot comes free it should have the next action.
    Duration lead() const;
    std::uint64_t missing_bytes(std::span<const Content> inputs, const Estimate& estimate) const;

    Flights::iterator board(Flight flight, const Needs& needs);
    void land(Flights::iterator flight, Duration overhead, Time now);
    void note_stored(const Digest& digest);

private:
    enum class Objection { none, closed, only_local, paused_elsewhere, avoided, tools, labels, memory };

    bool has_label(const std::string& label) const;
    Objection objection(const Needs& needs) const;
    // An action that wants more than the whole site gets the whole site.
    unsigned slots_for(const Needs& needs) const { return std::min(needs.limits.cpus, terms_.slots); }
    std::uint64_t memory_for(const Needs& needs) const {
        return std::min(needs.limits.memory_mib, terms_.memory_mib);
    }
    void promote(Time now);

    std::string worker_;
    SiteExecutor* executor_ = nullptr;
    Terms terms_;
    std::optional<std::string> closed_because_;
    std::optional<std::string> no_tools_because_;

    Flights running_;
    Flights early_;
    unsigned running_slots_ = 0;
    std::uint64_t reserved_mib_ = 0;
    unsigned last_tries_ = 0;
    Duration early_work_{};
    Duration overhead_{};
    std::unordered_set<Digest> large_files_;
};

}  // namespace kiln::execute
