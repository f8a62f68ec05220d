#include "coordinator/execute/remote_run.hpp"

#include "common/transport/transfer.hpp"

#include <algorithm>
#include <csignal>

namespace kiln::execute {
namespace {

// Why a failure may not be the asset's. Running it elsewhere will tell.
std::string doubt_about(const wire::ReportT& report, const std::string& of_worker) {
    if (report.status != wire::Status::failed) return "";
    if (!of_worker.empty()) return of_worker;
    for (const int signal : {SIGKILL, SIGTERM, SIGHUP}) {
        if (report.exit_status == 128 + signal) return "something there killed it";
    }
    if (report.exit_status == 128 + SIGILL) return "its processor may lack an instruction";
    for (const int code : {ENOSPC, EDQUOT}) {
        const std::string text = std::generic_category().message(code);
        if (std::ranges::any_of(report.log, [&](const wire::LogLineT& line) {
                return line.message.find(text) != std::string::npos;
            }))
            return "its disk may have been full";
    }
    return "";
}

// The host checks the bytes against the digest.
void attach_bytes(wire::AnswerT& file) {
    if (file.path.empty() || file.size > wire::small_file_size) return;
    try {
        file.bytes.resize(file.size);
        file.has_bytes = File::open(file.path).read_at(
                             0, {reinterpret_cast<char*>(file.bytes.data()), file.size}) == file.size;
    } catch (const Error&) {
        file.bytes.clear();
    }
}

}  // namespace

RemoteRun::RemoteRun(std::uint64_t id, const std::string& worker, Attempt attempt, SiteExecutor::OnEnd on_end,
                     std::function<void()> on_cancel, std::function<void()> on_recall)
    : id_(id),
      worker_(worker),
      attempt_(std::move(attempt)),
      on_end_(std::move(on_end)),
      unfinished_(worker, action().job.outputs.front()),
      on_cancel_(std::in_place, attempt_.cancelled, std::move(on_cancel)),
      on_recall_(std::in_place, attempt_.recalled, std::move(on_recall)) {}

RemoteRun::~RemoteRun() {
    on_cancel_.reset();
    on_recall_.reset();
    end_.bytes_moved = bytes_moved_;
    on_end_(std::move(end_));
}

wire::RunT RemoteRun::make_request() {
    wire::RunT request = action().to_request(id_);
    // Others are likely to be shared, and so worth storing.
    if (!request.known.empty() && request.known.front().name == action().job.input)
        attach_bytes(request.known.front());
    request.known = offer(std::move(request.known));
    return request;
}

std::vector<wire::AnswerT> RemoteRun::offer(std::vector<wire::AnswerT> answers) {
    const std::scoped_lock lock(mutex_);
    for (wire::AnswerT& answer : answers) {
        if (!answer.path.empty()) offered_[answer.digest] = {std::exchange(answer.path, {}), answer.name};
        answer.stamp = 0;
    }
    return answers;
}

wire::ChunkT RemoteRun::read(const wire::ReadT& request) {
    std::unique_lock lock(mutex_);
    const auto offered = offered_.find(request.digest);
    if (offered == offered_.end()) throw Error("that file was not offered");
    const auto [path, name] = offered->second;
    lock.unlock();
    const trace::Span span("send file", trace::is_on() ? fmt::format("{} to {}", name, worker_) : "",
                           request.size);
    count_bytes(request.size);
    return read_chunk(File::open(path), request.offset, request.size);
}

void RemoteRun::conclude(Outcome outcome, const wire::FinishedT& times, trace::Clock::time_point arrived) {
    const auto lasted = [&](std::uint64_t microseconds) {
        return Duration(std::min<std::uint64_t>(microseconds,
                                                static_cast<std::uint64_t>((arrived - sent_) / Duration(1))));
    };
    const Duration fetching = lasted(times.fetch_microseconds);
    const Duration waiting = lasted(times.wait_microseconds);
    const Duration running = lasted(times.run_microseconds);
    const Duration storing = lasted(times.store_microseconds);
    const trace::Clock::time_point now = trace::Clock::now();
    end_ = {std::move(outcome)};
    end_.overhead = std::chrono::floor<Duration>(now - sent_) - waiting - running;
    end_.cause = doubt_about(end_.outcome.result.report, times.suspicion);
    if (!end_.cause.empty()) end_.fate = AttemptEnd::Fate::suspect;
    if (!trace::is_on()) return;
    unfinished_.dismiss();

    // Clocks differ, so the worker's stages are placed midway between the request and the reply.
    trace::Clock::time_point at = sent_ + (arrived - sent_ - fetching - waiting - running - storing) / 2;
    const auto add = [&](const char* lane, const char* name, Duration time, std::uint64_t bytes = 0) {
        const trace::Stage stage{name, at, at + time};
        at += time;
        const bool is_run = lane == std::string_view("slot");
        trace::record({trace::place_of(worker_), lane, stage, action().job.outputs.front(), bytes,
                       is_run ? stages_of(end_.outcome.result.report, stage) : std::vector<trace::Stage>()});
    };
    std::uint64_t output_bytes = 0;
    for (const wire::OutputT& output : end_.outcome.result.outputs) output_bytes += output.size;
    add("inputs", "fetch inputs", fetching, bytes_moved_ - output_bytes);
    add("queue", "wait for a slot", waiting);
    add("slot", "run", running);
    add("outputs", "return outputs", std::chrono::floor<Duration>(now - at), output_bytes);
}

}  // namespace kiln::execute
