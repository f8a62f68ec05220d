// Reuses host processes, each for one action at a time.
#pragma once

#include "worker/host_process.hpp"

#include <list>
#include <mutex>

namespace kiln::worker {

class HostPool {
public:
    explicit HostPool(std::size_t max_idle) : max_idle_(max_idle) {}

    // Blocks. Hosts are shared by runs with the same bundle number, which must mean the same command.
    wire::FinishedT run(const Command& command, wire::RunT request, vfs::FileSource& files);
    // Ends the running actions, and refuses later ones.
    void shut_down();

private:
    struct Host {
        Host(std::uint32_t number, const Command& command) : bundle(number), process(command) {}

        std::uint32_t bundle;
        HostProcess process;
    };
    using Hosts = std::list<Host>;

    Hosts::iterator acquire(std::uint32_t bundle, const Command& command);
    void release(Hosts::iterator host, bool reusable);

    std::size_t max_idle_;
    std::mutex mutex_;
    Hosts idle_;  // Most recently used first
    Hosts busy_;
    bool shut_down_ = false;
};

}  // namespace kiln::worker
