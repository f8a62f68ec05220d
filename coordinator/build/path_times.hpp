// For each action, how long the longest chain of actions took that had to wait for it. A build works this
// out at its end, when the graph is at rest, for the next one to schedule by. Nothing else depends on it.
#pragma once

#include "common/file.hpp"
#include "coordinator/build/nodes.hpp"

#include <chrono>
#include <mutex>

namespace kiln::build {

class Pass;

class PathTimes {
public:
    explicit PathTimes(const std::string& state) : path_(state + "/path-times") {}

    std::chrono::microseconds after(const Nodes& nodes, NodeId action);
    void count_work(std::uint64_t microseconds) { work_ += microseconds; }
    // Does nothing if the pass did so little that this would be a noticeable part of it.
    void save(const Pass& pass) const;

private:
    const std::string path_;
    std::once_flag loaded_;
    Mapping saved_;
    std::atomic<std::uint64_t> work_ = 0;
};

}  // namespace kiln::build
