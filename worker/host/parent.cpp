#include "worker/host/parent.hpp"

#include <algorithm>
#include <cstdio>

namespace kiln::worker {

void Parent::greet(wire::PluginT greeting) {
    send(wire::message(std::move(greeting)));
}

std::optional<wire::RunT> Parent::next_run() {
    std::optional<wire::Message> request = pipe_.receive();
    if (!request) return std::nullopt;
    auto run = wire::expect<wire::RunT>(std::move(*request));
    may_pause_ = run.may_pause;
    const std::scoped_lock lock(mutex_);
    time_before_ = {};
    running_since_ = Clock::now();
    return run;
}

void Parent::finish(ActionResult result) {
    result.report.microseconds = static_cast<std::uint64_t>(time_in_run() / std::chrono::microseconds(1));
    wire::FinishedT finished;
    finished.report = wire::pack(result.report);
    finished.outputs = std::move(result.outputs);
    std::fflush(nullptr);
    send(wire::message(std::move(finished)));
}

std::vector<wire::AnswerT> Parent::ask(std::vector<wire::QueryT> queries) {
    wire::AskT request;
    request.queries = std::move(queries);
    for (;;) {
        std::vector<wire::AnswerT> answers = call<wire::AnswersT>(wire::message(request)).answers;
        if (!may_pause_ ||
            std::ranges::count(answers, wire::Presence::pending, &wire::AnswerT::presence) == 0)
            return answers;
        wire::ReportT waiting;
        waiting.status = wire::Status::pending;
        waiting.accesses = request.queries;
        wire::FinishedT pause;
        pause.paused = true;
        pause.report = wire::pack(waiting);
        may_pause_ = call<wire::RunT>(wire::message(std::move(pause))).may_pause;
    }
}

void Parent::fetch(wire::AnswerT& file) {
    file = call<wire::AnswerT>(wire::message(file));
}

unsigned Parent::borrow(unsigned wanted) {
    return call<wire::BorrowT>(wire::message(wire::BorrowT{{}, wanted})).slots;
}

Parent::Clock::duration Parent::time_in_run() {
    const std::scoped_lock lock(mutex_);
    return time_before_ + (running_since_ ? Clock::now() - *running_since_ : Clock::duration());
}

void Parent::die(const std::string& how) {
    wire::FinishedT finished;
    finished.death = how;
    const std::scoped_lock lock(mutex_);
    pipe_.send(wire::message(std::move(finished)));
    std::_Exit(1);
}

template <class Reply>
Reply Parent::call(wire::Message request) {
    send(std::move(request));
    wire::Message reply = pipe_.receive().value_or(wire::refusal("the build has gone"));
    const std::scoped_lock lock(mutex_);
    running_since_ = Clock::now();
    return wire::expect<Reply>(std::move(reply));
}

void Parent::send(wire::Message message) {
    const std::scoped_lock lock(mutex_);
    if (const auto since = std::exchange(running_since_, std::nullopt)) time_before_ += Clock::now() - *since;
    pipe_.send(std::move(message));
}

}  // namespace kiln::worker
