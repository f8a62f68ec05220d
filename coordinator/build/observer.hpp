// What a build tells its user interface as it goes. Called from any thread.
#pragma once

#include "common/wire.hpp"

#include <chrono>
#include <span>
#include <string>
#include <string_view>

namespace kiln::build {

// Its text stays valid for as long as the build.
struct ActionName {
    std::string_view platform;
    std::string_view name;
};

enum class Verdict { ran, cached, failed, skipped, postponed };

struct ActionEnd {
    ActionName action;
    Verdict verdict = Verdict::failed;
    std::span<const wire::LogLineT> log;
    std::string_view worker;
    std::chrono::microseconds duration{};
};

class Observer {
public:
    virtual ~Observer() = default;

    virtual void note(const std::string& message) = 0;
    virtual void warn(const std::string& message) = 0;

    // An action must run, and took this long last time (zero if unknown). `ended` follows, but may also
    // come alone.
    virtual void queued(ActionName action, std::chrono::microseconds last_duration) = 0;
    // These two may come several times for one action. `worker` is empty for a local slot.
    virtual void started(ActionName action, std::string_view worker) = 0;
    virtual void stopped(ActionName action) = 0;
    virtual void ended(const ActionEnd& end) = 0;
};

// "file:line: message"
std::string format_log_line(const wire::LogLineT& line, bool with_level);

}  // namespace kiln::build
