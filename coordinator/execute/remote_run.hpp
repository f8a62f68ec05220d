// One attempt on a worker: the files that it may read, and what has become of it.
#pragma once

#include "coordinator/execute/executor.hpp"

#include <atomic>
#include <mutex>
#include <unordered_map>

namespace kiln::execute {

// Reports its end when the last thread lets go of it, so that nothing uses the action afterwards.
class RemoteRun {
public:
    RemoteRun(std::uint64_t id, const std::string& worker, Attempt attempt, SiteExecutor::OnEnd on_end,
              std::function<void()> on_cancel, std::function<void()> on_recall);
    RemoteRun(const RemoteRun&) = delete;
    RemoteRun& operator=(const RemoteRun&) = delete;
    ~RemoteRun();

    std::uint64_t id() const { return id_; }
    Action& action() const { return *attempt_.action; }
    const Attempt& attempt() const { return attempt_; }

    wire::RunT make_request();
    // The worker may read these files, and no others; it does not learn where they are.
    std::vector<wire::AnswerT> offer(std::vector<wire::AnswerT> answers);
    wire::ChunkT read(const wire::ReadT& request);
    void count_bytes(std::uint64_t bytes) { bytes_moved_ += bytes; }

    // `times` is the worker's reply, which came at `arrived`.
    void conclude(Outcome outcome, const wire::FinishedT& times, trace::Clock::time_point arrived);
    void end_with(worker::ActionResult result) { end_ = {{std::move(result)}}; }
    void lose(std::string cause) { end_ = {.fate = AttemptEnd::Fate::lost, .cause = std::move(cause)}; }

private:
    const std::uint64_t id_;
    const std::string& worker_;
    Attempt attempt_;
    SiteExecutor::OnEnd on_end_;
    AttemptEnd end_{.fate = AttemptEnd::Fate::returned};
    const trace::Clock::time_point sent_ = trace::Clock::now();
    std::atomic<std::uint64_t> bytes_moved_ = 0;
    std::mutex mutex_;
    std::unordered_map<Digest, std::pair<std::string, std::string>> offered_;  // Paths and names
    trace::Unfinished unfinished_;
    std::optional<std::stop_callback<std::function<void()>>> on_cancel_, on_recall_;
};

}  // namespace kiln::execute
