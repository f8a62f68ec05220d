// Collects what tools print, in bounded memory: the start and the end of it, and a note in between.
#pragma once

#include "common/file.hpp"

#include <mutex>
#include <thread>

namespace kiln::worker {

class ToolConsole {
public:
    ToolConsole();
    ~ToolConsole();

    int descriptor() const { return write_end_.descriptor(); }
    // All since the last call. No tool may be running.
    std::string take();

private:
    // Returns whether there was anything to read.
    bool read_some();

    File read_end_;
    File write_end_;
    File stop_;
    std::mutex mutex_;
    std::string start_;
    std::string end_;
    std::uint64_t total_ = 0;
    std::jthread reader_;
};

}  // namespace kiln::worker
