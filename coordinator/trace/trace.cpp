#include "coordinator/trace/trace.hpp"

#include <atomic>
#include <mutex>
#include <utility>

namespace kiln::trace {
namespace {

std::atomic<bool> is_started = false;
std::mutex mutex;
std::vector<Event> events;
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
    return std::exchange(events, {});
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
