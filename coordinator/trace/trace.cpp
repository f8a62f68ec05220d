#include "coordinator/trace/trace.hpp"

#include <atomic>
#include <mutex>
#include <utility>

namespace kiln::trace {
namespace {

std::atomic<bool> is_started = false;
std::mutex mutex;
std::vector<Event> events;
std::list<Event> unfinished;
unsigned thread_count = 0;

}  // namespace

void start() {
    is_started = true;
}

bool is_on() {
    return is_started.load(std::memory_order_relaxed);
}

void record(Event event) {
    const std::scoped_lock lock(mutex);
    thread_local const unsigned thread = ++thread_count;
    event.thread = thread;
    events.push_back(std::move(event));
}

std::vector<Event> take_events() {
    const std::scoped_lock lock(mutex);
    for (const Event& event : unfinished) events.emplace_back(event).stage.end = Clock::now();
    return std::exchange(events, {});
}

std::string place_of(std::string_view worker) {
    return worker.empty() ? "" : "worker " + std::string(worker);
}

Unfinished::Unfinished(std::string_view worker, std::string_view action) {
    if (!is_on()) return;
    const std::scoped_lock lock(mutex);
    event_ = unfinished.insert(
        unfinished.end(),
        {place_of(worker), "unfinished", {"unfinished", Clock::now()}, std::string(action)});
}

Unfinished::~Unfinished() {
    if (!event_) return;
    const std::scoped_lock lock(mutex);
    events.emplace_back(std::move(**event_)).stage.end = Clock::now();
    unfinished.erase(*event_);
}

void Unfinished::dismiss() {
    if (!event_) return;
    const std::scoped_lock lock(mutex);
    unfinished.erase(*event_);
    event_.reset();
}

Span::Span(const char* stage, std::string_view subject, std::uint64_t bytes)
    : stage_(is_on() ? stage : nullptr), bytes_(bytes) {
    if (stage_ == nullptr) return;
    subject_ = subject;
    begin_ = Clock::now();
}

Span::~Span() {
    if (stage_ != nullptr)
        record({.stage = {stage_, begin_, Clock::now()}, .subject = std::move(subject_), .bytes = bytes_});
}

}  // namespace kiln::trace
