// Remembers the processors that have crashed this program from inside, so that they run isolated until
// their plugins change.
#pragma once

#include "coordinator/execute/executor.hpp"

#include <atomic>
#include <mutex>
#include <set>

namespace kiln::execute {

class Quarantine {
public:
    // A crash or an exit while a Watch lives is noted, and then raises this signal in the process. Whoever
    // takes it has a few seconds to save the build's work, before the process ends with status 1.
    static int crash_signal();

    Quarantine(std::string path, Warn warn);

    // Warns the first time that it is true for a processor.
    bool holds(const Action& action);

    // Marks this thread as running the action's processor.
    class Watch {
    public:
        Watch(const Quarantine& quarantine, const Action& action);
        Watch(const Watch&) = delete;
        Watch& operator=(const Watch&) = delete;
        ~Watch();

    private:
        static void on_crash();
        static void on_signal(int signal);

        const std::string& path_;
        std::string note_;
        std::atomic<const Watch*>& place_;
    };

private:
    std::string path_;
    Warn warn_;
    std::map<std::string, std::string, std::less<>> assets_;  // By processor and plugin
    std::mutex mutex_;
    std::set<std::string> warned_;
};

}  // namespace kiln::execute
