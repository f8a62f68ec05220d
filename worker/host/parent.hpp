// A host's line to the process that started it, which is also where its actions' files come from.
#pragma once

#include "common/pipe.hpp"
#include "vfs/file_source.hpp"
#include "worker/run_action.hpp"

#include <chrono>
#include <mutex>

namespace kiln::worker {

class Parent final : public vfs::FileSource, public SlotLender {
public:
    using Clock = std::chrono::steady_clock;

    explicit Parent(const Pipe& pipe) : pipe_(pipe) {}

    void greet(wire::PluginT greeting);
    // Nothing once the parent has gone.
    std::optional<wire::RunT> next_run();
    void finish(ActionResult result);

    // If the run may pause, this waits for what is pending, and the parent has the slot meanwhile.
    std::vector<wire::AnswerT> ask(std::vector<wire::QueryT> queries) override;
    void fetch(wire::AnswerT& file) override;
    unsigned borrow(unsigned wanted) override;

    // These two are for any thread. The time leaves out all waiting for the parent.
    Clock::duration time_in_run();
    [[noreturn]] void die(const std::string& how);

private:
    template <class Reply>
    Reply call(wire::Message request);
    void send(wire::Message message);

    const Pipe& pipe_;
    bool may_pause_ = false;
    std::mutex mutex_;
    Clock::duration time_before_{};
    std::optional<Clock::time_point> running_since_;
};

}  // namespace kiln::worker
