// Calls a function on a thread of its own, at once and then at intervals, for as long as it lives.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <thread>

namespace kiln {

class Ticker {
public:
    Ticker(std::chrono::milliseconds interval, std::function<void()> tick)
        : thread_([interval, tick = std::move(tick)](const std::stop_token& stop) {
              std::mutex mutex;
              std::unique_lock lock(mutex);
              std::condition_variable_any timer;
              do {
                  tick();
              } while (!timer.wait_for(lock, stop, interval, [&] { return stop.stop_requested(); }));
          }) {}

private:
    std::jthread thread_;
};

}  // namespace kiln
