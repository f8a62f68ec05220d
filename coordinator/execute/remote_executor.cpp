#include "coordinator/execute/remote_executor.hpp"

#include "common/file.hpp"
#include "common/process.hpp"
#include "common/transport/transfer.hpp"
#include "worker/host_process.hpp"

namespace kiln::execute {

// Reports its outcome when the last thread lets go of it, so that nothing uses the action afterwards.
class RemoteExecutor::Run {
public:
    Run(std::shared_ptr<Action> action, OnOutcome on_outcome)
        : action_(std::move(action)), on_outcome_(std::move(on_outcome)) {}
    Run(const Run&) = delete;
    Run& operator=(const Run&) = delete;
    ~Run() { on_outcome_(std::move(outcome_)); }

    Action& action() const { return *action_; }
    void conclude(worker::ActionResult result, std::shared_ptr<PausedRun> paused = nullptr) {
        outcome_ = {.result = std::move(result), .paused = std::move(paused)};
    }

    // The worker may read these files, and no others; it does not learn where they are.
    std::vector<wire::AnswerT> offer(std::vector<wire::AnswerT> answers) {
        const std::scoped_lock lock(mutex_);
        for (wire::AnswerT& answer : answers) {
            if (!answer.path.empty()) offered_[answer.digest] = std::exchange(answer.path, {});
            answer.stamp = 0;
        }
        return answers;
    }

    std::string offered_path(const Digest& digest) {
        const std::scoped_lock lock(mutex_);
        const auto offered = offered_.find(digest);
        if (offered == offered_.end()) throw Error("that file was not offered");
        return offered->second;
    }

private:
    std::shared_ptr<Action> action_;
    OnOutcome on_outcome_;
    Outcome outcome_{.lost = true};
    std::mutex mutex_;
    std::unordered_map<Digest, std::string> offered_;
};

RemoteExecutor::RemoteExecutor(const Address& address, const Keys& keys, Events events)
    : events_(std::move(events)),
      channel_([this](wire::Bytes bytes) { socket_->send({}, std::move(bytes)); }),
      socket_(
          Socket::connect(address, keys,
                          {.message = [this](const auto& /*peer*/, const auto& bytes) { receive(bytes); },
                           .lost = [this](const auto& /*peer*/, const auto& reason) { give_up(reason); }})) {
    greet();
    socket_->start();
}

RemoteExecutor::~RemoteExecutor() {
    std::call_once(gone_, [] {});
    channel_.close("the build is over");
    socket_.reset();
    serving_threads_.reset();
    collecting_threads_.reset();
}

void RemoteExecutor::execute(std::shared_ptr<Action> action, OnOutcome on_outcome) {
    const std::scoped_lock lock(mutex_);
    const std::uint64_t id = ++last_run_;
    runs_.emplace(id, std::make_shared<Run>(std::move(action), std::move(on_outcome)));
    serving_threads_->post([this, id] { send_run(id); });
}

void RemoteExecutor::greet() {
    wire::HelloT hello;
    hello.version = wire::protocol_version;
    channel_.call(wire::message(hello), [this](wire::Message reply) {
        try {
            const auto welcome = wire::expect<wire::WelcomeT>(std::move(reply));
            if (welcome.machine != machine_type())
                throw Error("its processor is {}, not {}", welcome.machine, machine_type());
            if (welcome.slots == 0 || welcome.slots > 65536) throw Error("it claims {} slots", welcome.slots);
            events_.ready(*this, welcome.slots);
        } catch (const Error& error) {
            give_up(error.what());
        }
    });
}

void RemoteExecutor::receive(const wire::Bytes& bytes) {
    try {
        std::optional<Channel::Request> request = channel_.receive(bytes);
        if (!request) return;
        serving_threads_->post([this, request = std::move(*request)]() mutable {
            try {
                serve(request);
            } catch (const std::exception& exception) {
                channel_.reply(request.id, wire::refusal(exception.what()));
            }
        });
    } catch (const Error& error) {
        give_up(error.what());
    }
}

void RemoteExecutor::serve(Channel::Request& request) {
    if (const wire::ReadT* read = request.body.AsRead()) {
        const std::string path = find_run(read->run)->offered_path(read->digest);
        channel_.reply(request.id, wire::message(read_chunk(path, read->offset, read->size)));
    } else if (wire::AskT* ask = request.body.AsAsk()) {
        const std::shared_ptr<Run> run = find_run(ask->run);
        run->action().ask(std::move(ask->queries),
                          [this, run, id = request.id](std::vector<wire::AnswerT> answers) {
                              wire::AnswersT reply;
                              reply.answers = run->offer(std::move(answers));
                              channel_.reply(id, wire::message(std::move(reply)));
                          });
    } else {
        const std::shared_ptr<Run> run =
            find_run(wire::expect<wire::AskBundleT>(std::move(request.body)).run);
        wire::BundleT bundle = run->action().program->bundle;
        bundle.files = run->offer(std::move(bundle.files));
        channel_.reply(request.id, wire::message(std::move(bundle)));
    }
}

void RemoteExecutor::send_run(std::uint64_t id) {
    const std::shared_ptr<Run> run = find_run(id);
    wire::RunT request = run->action().to_request(id);
    request.known = run->offer(std::move(request.known));
    channel_.call(wire::message(std::move(request)), [this, id](wire::Message reply) {
        collecting_threads_->post(
            [this, id, reply = std::move(reply)]() mutable { collect(id, std::move(reply)); });
    });
}

void RemoteExecutor::collect(std::uint64_t id, wire::Message reply) {
    const std::shared_ptr<Run> run = find_run(id);
    std::vector<Download> downloads;
    bool is_downloading = false;
    try {
        auto finished = wire::expect<wire::FinishedT>(std::move(reply));
        std::shared_ptr<PausedRun> paused = finished.paused ? pause(id) : nullptr;
        worker::ActionResult result = worker::unpack_result(std::move(finished), run->action().job);
        for (wire::OutputT& output : result.outputs) {
            output.path = run->action().staging + std::to_string(downloads.size());
            downloads.push_back({output.digest, output.size, output.path, output.content.get()});
        }
        is_downloading = true;
        download(channel_, id, downloads);
        for (wire::OutputT& output : result.outputs) {
            if (output.executable) make_executable(output.path);
            output.content.reset();
        }
        downloads.clear();
        if (result.report.status == wire::Status::declined && run->action().job.tool) {
            events_.declines_tools(result.report.log.empty() ? "" : result.report.log.back().message);
        } else {
            run->conclude(std::move(result), std::move(paused));
        }
    } catch (const TransferError& error) {
        give_up(error.what());
    } catch (const std::exception& exception) {
        // A full disk here is no fault of the worker's.
        if (is_downloading) {
            run->conclude(worker::ActionResult::failure(exception.what()));
        } else {
            give_up(exception.what());
        }
    }
    for (const Download& unfinished : downloads) std::remove(unfinished.path.c_str());
    const std::scoped_lock lock(mutex_);
    runs_.erase(id);
}

std::shared_ptr<PausedRun> RemoteExecutor::pause(std::uint64_t id) {
    return std::make_shared<PausedRun>(*this, id, [this, id] {
        wire::AbandonT request;
        request.run = id;
        channel_.call(wire::message(request), [](const wire::Message& /*reply*/) {});
    });
}

std::shared_ptr<RemoteExecutor::Run> RemoteExecutor::find_run(std::uint64_t id) {
    const std::scoped_lock lock(mutex_);
    const auto run = runs_.find(id);
    if (run == runs_.end()) throw Error("there is no such action");
    return run->second;
}

void RemoteExecutor::give_up(const std::string& reason) {
    std::call_once(gone_, [&] { events_.gone(reason); });
    channel_.close(reason);
}

}  // namespace kiln::execute
