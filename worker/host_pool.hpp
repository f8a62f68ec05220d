// Reuses host processes, each for one action at a time.
#pragma once

#include "worker/host_process.hpp"

#include <list>
#include <mutex>
#include <stop_token>

namespace kiln::worker {

class HostPool {
public:
    explicit HostPool(std::size_t slots, Launch launch = launch_here);

    // Blocks. Hosts are shared by runs with the same bundle number, which must mean the same command.
    // A run that pauses keeps its host until it is resumed or abandoned.
    wire::FinishedT run(const Command& command, wire::RunT request, vfs::FileSource& files,
                        IdleSlots& idle_slots, const std::stop_token& cancelled);
    void abandon(std::uint64_t run);
    // Ends the running actions, and refuses later ones.
    void shut_down();

private:
    struct Host {
        Host(std::uint32_t number, const Command& command, const Launch& launch)
            : bundle(number), process(command, launch) {}

        std::uint32_t bundle;
        std::uint64_t run = 0;
        bool has_run = false;
        HostProcess process;
    };
    using Hosts = std::list<Host>;

    Hosts::iterator acquire(wire::RunT& request, const Command& command);
    void release(Hosts::iterator host, Hosts* destination);

    Launch launch_;
    std::size_t max_idle_;
    std::size_t max_paused_;
    std::mutex mutex_;
    Hosts idle_;  // Most recently used first
    Hosts busy_;
    Hosts paused_;
    bool shut_down_ = false;
};

}  // namespace kiln::worker
