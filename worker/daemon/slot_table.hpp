// Shares one machine's slots and memory among builds. A slot that comes free goes to the build of the most
// urgent class that has the fewest; nothing that is running is ever ended for another.
#pragma once

#include "common/wire.hpp"

#include <chrono>
#include <condition_variable>
#include <list>
#include <mutex>
#include <optional>
#include <span>
#include <stop_token>

namespace kiln::worker {

struct Appetite {
    wire::Priority priority = wire::Priority::interactive;
    double slots = 0;
};

// The slots that one of the builds would end up with, if it asked for all of them.
unsigned share_of(std::size_t build, std::span<const Appetite> builds, unsigned slots);

class SlotTable {
public:
    // One that is more than the machine has is given the whole machine.
    struct Claim {
        unsigned slots = 1;
        std::uint64_t memory_mib = 0;
    };

    struct Use {
        unsigned busy_slots = 0;
        double busy_seconds = 0;
        std::string obstacle;  // Why the next action cannot have the slots that are free
    };

    class Tenant {
    public:
        Tenant(SlotTable& table, wire::Priority priority);
        Tenant(const Tenant&) = delete;
        Tenant& operator=(const Tenant&) = delete;
        ~Tenant();

        // Blocks. Returns false if the claim was cancelled or turned away.
        bool acquire(Claim claim, const std::stop_token& cancelled);
        void release(Claim claim);
        // While it is closed, its claims are turned away, the waiting ones too.
        void set_open(bool is_open);
        unsigned busy_slots();

    private:
        friend class SlotTable;
        struct Request {
            Claim claim;
            std::optional<bool> is_granted;
            std::condition_variable_any decided;
        };

        SlotTable& table_;
        const wire::Priority priority_;
        bool is_open_ = true;
        unsigned busy_slots_ = 0;
        std::uint64_t last_served_ = 0;
        std::list<Request*> waiting_;
    };

    explicit SlotTable(Claim machine) : machine_(machine) {}

    const Claim& machine() const { return machine_; }
    Use use();

private:
    using Clock = std::chrono::steady_clock;

    Claim within_machine(Claim claim) const;
    // These need the mutex.
    void grant();
    bool grant_one();
    void count_time();

    const Claim machine_;
    std::mutex mutex_;
    std::list<Tenant*> tenants_;
    Claim free_ = machine_;
    std::string obstacle_;
    std::uint64_t grants_ = 0;
    double busy_seconds_ = 0;
    Clock::time_point counted_until_ = Clock::now();
};

}  // namespace kiln::worker
