#include "worker/spreader.hpp"

#include <algorithm>
#include <atomic>
#include <list>
#include <thread>

namespace kiln::worker {
namespace {

using Clock = std::chrono::steady_clock;

// In a host, each request is a message.
constexpr auto request_interval = std::chrono::milliseconds(5);
constexpr std::size_t most_helpers = 255;

class Loop {
public:
    Loop(std::size_t count, kiln_task task, void* user) : count_(count), task_(task), user_(user) {}

    // Returns false if no index was left.
    bool take_one() {
        const std::size_t index = next_++;
        if (index < count_) task_(user_, index);
        return index < count_;
    }

    // The caller takes the next index itself.
    unsigned helpers_wanted() const {
        return static_cast<unsigned>(std::min(count_ - std::min(count_, next_ + 1), most_helpers));
    }

    // Those that are dismissed finish the task in hand.
    void set_helpers(unsigned count) {
        for (; active_.size() > count; dismissed_.splice(dismissed_.end(), active_, active_.begin()))
            active_.front().request_stop();
        while (active_.size() < count) {
            active_.emplace_back([this](const std::stop_token& dismissal) {
                while (!dismissal.stop_requested() && take_one()) {
                }
            });
        }
        // A thread keeps its stack until it is joined.
        while (dismissed_.size() > most_helpers) dismissed_.pop_front();
    }

private:
    const std::size_t count_;
    const kiln_task task_;
    void* const user_;
    std::atomic<std::size_t> next_ = 0;
    std::list<std::jthread> active_, dismissed_;
};

}  // namespace

void Spreader::run(std::size_t count, kiln_task task, void* user) noexcept {
    bool has_borrowed = false;
    // Without a lender or a new thread, the work is only slower.
    const auto attempt = [](const auto& step) {
        try {
            step();
        } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
        }
    };
    {
        Loop loop(count, task, user);
        do {
            if (loop.helpers_wanted() == 0 || Clock::now() < next_request_) continue;
            attempt([&] {
                const unsigned helpers = lender_.borrow(loop.helpers_wanted());
                has_borrowed = has_borrowed || helpers > 0;
                loop.set_helpers(helpers);
            });
            next_request_ = Clock::now() + request_interval;
        } while (loop.take_one());
    }
    if (!has_borrowed) return;
    attempt([&] { lender_.borrow(0); });
    next_request_ = {};
}

}  // namespace kiln::worker
