// Records what a build spends its time on, for `--trace`. Until it is started, a span costs one load.
#pragma once

#include <chrono>
#include <cstdint>
#include <list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kiln::trace {

using Clock = std::chrono::steady_clock;

struct Stage {
    const char* name = "";
    Clock::time_point begin;
    Clock::time_point end;
};

struct Event {
    std::string place;  // A worker, or the like; empty for this process
    // Events of one lane that overlap are spread over as many rows as they need. None for the recording
    // thread.
    const char* lane = nullptr;
    Stage stage;
    std::string subject;
    std::uint64_t bytes = 0;
    std::vector<Stage> parts;  // In order, and within the stage
    unsigned thread = 0;
};

void start();
bool is_on();
void record(Event event);
// With the attempts that are under way.
std::vector<Event> take_events();
// `worker` is empty for this machine.
std::string place_of(std::string_view worker);

// An attempt that is recorded as unfinished, when it or the trace ends, unless it is dismissed.
class Unfinished {
public:
    Unfinished(std::string_view worker, std::string_view action);
    Unfinished(const Unfinished&) = delete;
    Unfinished& operator=(const Unfinished&) = delete;
    ~Unfinished();

    void dismiss();

private:
    std::optional<std::list<Event>::iterator> event_;
};

// Records its own lifetime, on this thread.
class Span {
public:
    explicit Span(const char* stage, std::string_view subject = {}, std::uint64_t bytes = 0);
    Span(const Span&) = delete;
    Span& operator=(const Span&) = delete;
    ~Span();

private:
    const char* stage_;
    std::string subject_;
    std::uint64_t bytes_;
    Clock::time_point begin_;
};

}  // namespace kiln::trace
