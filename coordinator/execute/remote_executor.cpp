#include "coordinator/execute/remote_executor.hpp"

#include "common/scope_exit.hpp"
#include "common/transport/transfer.hpp"
#include "worker/host_process.hpp"

#include <algorithm>

namespace kiln::execute {

RemoteExecutor::RemoteExecutor(std::string name, const Address& address, const Introduction& introduction,
                               Events events)
    : name_(std::move(name)),
      events_(std::move(events)),
      link_(address, introduction.key,
            {.request = [this](Channel::Request request) { receive(std::move(request)); },
             .ended =
                 [this](const std::string& reason, bool is_sudden) {
                     has_died_ = is_sudden && !is_draining_ && reason != Socket::after_own_pause;
                     give_up(reason, false);
                 }}) {
    greet(introduction);
    link_.start();
}

void RemoteExecutor::execute(Attempt attempt, OnEnd on_end) {
    const std::scoped_lock lock(mutex_);
    const std::uint64_t id = ++last_run_;
    // The worker may be frozen, so a cancelled attempt does not wait for its reply.
    const auto on_cancel = [this, id] {
        serving_threads_.post([this, id] {
            abandon(id);
            find_run(id, true);
        });
    };
    runs_.emplace(id, std::make_shared<RemoteRun>(id, name_, std::move(attempt), std::move(on_end), on_cancel,
                                                  [this, id] { abandon(id, true); }));
    serving_threads_.post([this, id] { send_run(id); });
}

void RemoteExecutor::tell(const wire::DemandT& demand) {
    channel_.tell(wire::message(demand));
}

void RemoteExecutor::shut_down() {
    std::call_once(gone_, [] {});
    link_.close("the build has left");
    serving_threads_.finish();
    collecting_threads_.finish();
}

void RemoteExecutor::greet(const Introduction& introduction) {
    channel_.call(wire::message(introduction.hello),
                  [this, cpu_level = introduction.cpu_level](wire::Message reply) {
                      try {
                          auto welcome = wire::expect<wire::WelcomeT>(std::move(reply));
                          if (const std::optional<std::string> misfit = find_misfit(welcome, cpu_level))
                              throw Error("{}", *misfit);
                          if (welcome.slots == 0 || welcome.slots > 65536)
                              throw Error("it claims {} slots", welcome.slots);
                          no_tools_ = welcome.no_tools;
                          welcome_ = std::move(welcome);
                      } catch (const Error& error) {
                          give_up(error.what(), true);
                      }
                  });
}

void RemoteExecutor::receive(Channel::Request request) {
    if (const wire::OfferT* offer = request.body.AsOffer()) {
        if (!welcome_) throw Error("it made an offer before its welcome");
        is_draining_ = offer->condition == wire::Condition::draining;
        return events_.offered(*welcome_, *offer);
    }
    serving_threads_.post([this, request = std::move(request)]() mutable {
        try {
            serve(request);
        } catch (const std::exception& exception) {
            channel_.reply(request.id, wire::refusal(exception.what()));
        }
    });
}

void RemoteExecutor::serve(Channel::Request& request) {
    const auto run_for = [this](std::uint64_t id) {
        std::shared_ptr<RemoteRun> run = find_run(id);
        return run ? run : throw Error("there is no such action");
    };
    if (const wire::ReadT* read = request.body.AsRead()) {
        channel_.reply(request.id, wire::message(run_for(read->run)->read(*read)));
    } else if (wire::AskT* ask = request.body.AsAsk()) {
        const std::shared_ptr<RemoteRun> run = run_for(ask->run);
        const trace::Span span("answer", run->action().job.outputs.front());
        run->action().ask(std::move(ask->queries),
                          [this, run, id = request.id](std::vector<wire::AnswerT> answers) {
                              wire::AnswersT reply;
                              reply.answers = run->offer(std::move(answers));
                              channel_.reply(id, wire::message(std::move(reply)));
                          });
    } else {
        const std::shared_ptr<RemoteRun> run =
            run_for(wire::expect<wire::AskBundleT>(std::move(request.body)).run);
        wire::BundleT bundle = run->action().program->bundle;
        bundle.files = run->offer(std::move(bundle.files));
        channel_.reply(request.id, wire::message(std::move(bundle)));
    }
}

void RemoteExecutor::send_run(std::uint64_t id) {
    const std::shared_ptr<RemoteRun> run = find_run(id);
    if (!run) return;
    const trace::Span span("send action", run->action().job.outputs.front());
    channel_.call(wire::message(run->make_request()), [this, id](wire::Message reply) {
        collecting_threads_.post(
            [this, id, reply = std::move(reply), arrived = trace::Clock::now()]() mutable {
                collect(id, std::move(reply), arrived);
            });
    });
    // The other thread's word may have overtaken the request.
    if (run->attempt().cancelled.stop_requested()) abandon(id);
}

void RemoteExecutor::collect(std::uint64_t id, wire::Message reply, trace::Clock::time_point arrived) {
    // A late result is dropped here.
    const std::shared_ptr<RemoteRun> run = find_run(id, true);
    if (!run) return;
    try {
        take_result(*run, wire::expect<wire::FinishedT>(std::move(reply)), arrived);
    } catch (const std::exception& exception) {
        if (run->attempt().cancelled.stop_requested()) return;
        if (!channel_.is_closed() && !run->action().program->is_current())
            return run->end_with(changed_program());
        // Of the attempts on a faulty worker, only the one that met the fault can be its cause.
        if (has_died_ || !channel_.is_closed()) run->lose(exception.what());
        give_up(exception.what(), true);
    }
}

void RemoteExecutor::take_result(RemoteRun& run, wire::FinishedT finished, trace::Clock::time_point arrived) {
    if (finished.returned || (run.attempt().cancelled.stop_requested() && !finished.death.empty())) return;
    const std::uint64_t id = run.id();
    Outcome outcome;
    if (finished.paused) outcome.paused = std::make_shared<PausedRun>(*this, id, [this, id] { abandon(id); });
    const bool has_run = !finished.report.empty() || !finished.death.empty();
    outcome.result = has_run ? worker::unpack_result(finished, run.action().job)
                             : worker::ActionResult::failure("the worker could not hold its files");
    const wire::ReportT& report = outcome.result.report;
    if (report.status == wire::Status::declined && run.action().job.tool)
        return events_.declines_tools(!no_tools_.empty() || report.log.empty() ? no_tools_
                                                                               : report.log.back().message);
    try {
        download_outputs(run, outcome.result.outputs);
    } catch (const TransferError&) {
        throw;
    } catch (const Error& error) {
        // A full disk here is no fault of the worker's.
        return run.end_with(worker::ActionResult::failure(error.what()));
    }
    run.conclude(std::move(outcome), finished, arrived);
}

void RemoteExecutor::download_outputs(RemoteRun& run, std::vector<wire::OutputT>& outputs) {
    const trace::Span span("receive outputs", run.action().job.outputs.front());
    std::vector<Download> downloads;
    for (wire::OutputT& output : outputs) {
        output.path = run.attempt().staging + std::to_string(downloads.size());
        downloads.push_back({output.digest, output.size, output.path, output.content.get()});
        run.count_bytes(output.size);
    }
    const bool are_held = std::ranges::count(downloads, nullptr, &Download::content) > 0;
    const ScopeExit tidy([&] {
        if (are_held) abandon(run.id());
        for (const Download& unfinished : downloads) std::remove(unfinished.path.c_str());
    });
    download(channel_, run.id(), downloads);
    for (wire::OutputT& output : outputs) {
        if (output.executable) make_executable(output.path);
        output.content.reset();
    }
    downloads.clear();
}

void RemoteExecutor::abandon(std::uint64_t id, bool only_if_waiting) {
    wire::AbandonT notice;
    notice.only_if_waiting = only_if_waiting;
    notice.run = id;
    channel_.tell(wire::message(notice));
}

std::shared_ptr<RemoteRun> RemoteExecutor::find_run(std::uint64_t id, bool takes) {
    const std::scoped_lock lock(mutex_);
    const auto found = runs_.find(id);
    if (found == runs_.end()) return nullptr;
    return takes ? std::move(runs_.extract(found).mapped()) : found->second;
}

void RemoteExecutor::give_up(const std::string& reason, bool is_faulty) {
    std::call_once(gone_, [&] { events_.gone(reason, is_faulty); });
    channel_.close(reason);
}

}  // namespace kiln::execute
