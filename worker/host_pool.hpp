// Reuses host processes, each for one action at a time.
#pragma once

#include "worker/host_process.hpp"

#include <list>
#include <mutex>

namespace kiln::worker {

class HostPool {
public:
    explicit HostPool(std::size_t slots);

    // Blocks. Hosts are shared by runs with the same bundle number, which must mean the same command.
    // A run that pauses keeps its host until it is resumed or abandoned.
    wire::FinishedT run(const Command& command, wire::RunT request, vfs::FileSource& files);
    void abandon(std::uint64_t run);
    // Ends the running actions, and refuses later ones.
    void shut_down();
    // Once nothing runs: ends all hosts, and waits until they have gone.
    void clear();

private:
    struct Host {
        Host(std::uint32_t number, const Command& command) : bundle(number), process(command) {}

        std::uint32_t bundle;
        std::uint64_t run = 0;
        HostProcess process;
    };
    using Hosts = std::list<Host>;

    Hosts::iterator acquire(wire::RunT& request, const Command& command);
    void release(Hosts::iterator host, Hosts* destination);

    std::size_t max_idle_;
    std::size_t max_paused_;
    std::mutex mutex_;
    Hosts idle_;  // Most recently used first
    Hosts busy_;
    Hosts paused_;
    bool shut_down_ = false;
};

}  // namespace kiln::worker
