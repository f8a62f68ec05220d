#include "worker/daemon/client.hpp"

#include "common/scope_exit.hpp"
#include "common/transport/transfer.hpp"
#include "worker/daemon/log.hpp"

#include <algorithm>
#include <cmath>

namespace kiln::worker {
namespace {

// An action's files come from its coordinator.
class CoordinatorFiles final : public vfs::FileSource {
public:
    CoordinatorFiles(Channel& channel, BuildFiles& files, std::uint64_t run, Holds& holds)
        : channel_(channel), files_(files), run_(run), holds_(holds) {}

    std::vector<wire::AnswerT> ask(std::vector<wire::QueryT> queries) override {
        wire::AskT request;
        request.run = run_;
        request.queries = std::move(queries);
        auto reply = wire::expect<wire::AnswersT>(channel_.call(wire::message(std::move(request))).get());
        for (wire::AnswerT& answer : reply.answers) {
            if (answer.type == wire::EntryType::file) offered_.insert(answer.digest);
        }
        return std::move(reply.answers);
    }

    void fetch(wire::AnswerT& file) override {
        if (files_.locate(file, holds_)) return;
        // A host remembers answers from earlier runs, but a coordinator serves only what this one was
        // offered.
        if (!offered_.contains(file.digest)) ask({wire::query(file.kind, file.name)});
        files_.fetch(run_, {&file, 1}, holds_);
        if (file.path.empty()) file.presence = wire::Presence::changed;
    }

private:
    Channel& channel_;
    BuildFiles& files_;
    std::uint64_t run_;
    Holds& holds_;
    std::unordered_set<Digest> offered_;
};

}  // namespace

struct Client::Run {
    explicit Run(BlobStore& store) : holds(store) {}

    // The microseconds since it arrived, or since the last call.
    std::uint64_t lap() {
        const auto now = std::chrono::steady_clock::now();
        return static_cast<std::uint64_t>((now - std::exchange(lap_start, now)) /
                                          std::chrono::microseconds(1));
    }

    Holds holds;
    std::shared_ptr<Run> resumed;  // For its holds
    std::stop_source cancel;
    std::stop_source recall;  // Heeded until it has a slot
    std::chrono::steady_clock::time_point lap_start = std::chrono::steady_clock::now();
};

Client::Client(Site& site, wire::BuildStatusT identity, std::function<void(wire::Bytes)> send)
    : site_(site),
      identity_(std::move(identity)),
      channel_(std::move(send)),
      tenant_(site.slots(), identity_.priority),
      hosts_(site.slots().machine().slots,
             [this](const Command& command, const File& console, const File& channel) {
                 return files().jail().launch(command, console, channel);
             }),
      // Twice the slots: the next actions fetch their inputs while the current ones run.
      action_threads_(2 * site.slots().machine().slots) {}

Client::~Client() {
    disconnect();
    {
        // This also ends a host that hangs as it starts.
        const std::scoped_lock lock(files_mutex_);
        if (files_) files_->jail().close();
    }
    action_threads_.finish();
    transfer_threads_.finish();
}

void Client::receive(const wire::Bytes& bytes) {
    std::optional<Channel::Request> request = channel_.receive(bytes);
    if (!request) return;
    if (wire::DemandT* demand = request->body.AsDemand()) {
        backlog_ = demand->backlog > 0 ? std::min(demand->backlog, 1e9) : 0;
        identity_.why_idle = std::move(demand->why_idle);
    } else if (request->body.type == wire::Body::Run) {
        accept(std::move(*request));
    } else if (const wire::AbandonT* abandon = request->body.AsAbandon()) {
        std::shared_ptr<Run> run = find_run(abandon->run, !abandon->only_if_waiting);
        if (run) run->recall.request_stop();
        if (abandon->only_if_waiting) return;
        if (run) run->cancel.request_stop();
        transfer_threads_.post([this, id = abandon->run, run = std::move(run)] { hosts_.abandon(id); });
    } else {
        transfer_threads_.post(
            [this, id = request->id, read = wire::expect<wire::ReadT>(std::move(request->body))] {
                channel_.answer(id, [&] { return wire::message(read_output(read)); });
            });
    }
}

void Client::offer(const wire::OfferT& offer) {
    const auto terms = [](const wire::OfferT& of) {
        return std::tie(of.condition, of.why, of.share, of.others);
    };
    if (last_offer_ && terms(*last_offer_) == terms(offer)) return;
    last_offer_ = offer;
    // In this order, so that what is turned away is not sent here again.
    if (offer.share > 0) tenant_.set_open(true);
    channel_.tell(wire::message(offer));
    if (offer.share == 0) tenant_.set_open(false);
}

void Client::disconnect() {
    channel_.close("the coordinator has gone");
    tenant_.set_open(false);
    hosts_.shut_down();
}

wire::BuildStatusT Client::status() {
    wire::BuildStatusT status = identity_;
    status.busy_slots = busy_slots();
    const double wanted = appetite().slots;
    status.waiting =
        wanted > status.busy_slots ? static_cast<std::uint32_t>(std::ceil(wanted - status.busy_slots)) : 0;
    if (status.why_idle.empty() && wanted_slots_ > status.busy_slots)
        status.why_idle = "its files are on their way";
    return status;
}

Appetite Client::appetite() const {
    return {identity_.priority, wanted_slots_ + backlog_};
}

void Client::accept(Channel::Request request) {
    wire::RunT& body = *request.body.AsRun();
    body.cpus = std::clamp(body.cpus, 1U, site_.slots().machine().slots);
    auto accepted = std::make_shared<Run>(site_.blobs());
    if (body.resumes != 0) accepted->resumed = find_run(body.resumes, true);
    {
        const std::scoped_lock lock(runs_mutex_);
        runs_[body.id] = accepted;
    }
    wanted_slots_ += body.cpus;
    action_threads_.post([this, accepted, reply_to = request.id, body = std::move(body)]() mutable {
        const ScopeExit done([this, slots = body.cpus] { wanted_slots_ -= slots; });
        if (channel_.is_closed()) return;
        const std::uint64_t id = body.id;
        try {
            wire::FinishedT finished = run(*accepted, std::move(body));
            if (!finished.paused && std::ranges::all_of(finished.outputs, [](const auto& output) {
                    return output.content != nullptr;
                }))
                find_run(id, true);
            channel_.reply(reply_to, wire::message(std::move(finished)));
        } catch (const std::exception& exception) {
            find_run(id, true);
            if (!channel_.is_closed() && !accepted->cancel.stop_requested()) {
                site_.note_fault();
                log(wire::Level::error, "fault", {{"key", identity_.key}, {"cause", exception.what()}});
            }
            channel_.reply(reply_to, wire::refusal(exception.what()));
        }
    });
}

wire::FinishedT Client::run(Run& run, wire::RunT request) {
    const std::stop_token cancelled = run.cancel.get_token();
    if (run.recall.stop_requested() || site_.is_draining()) return turn_away(request);
    const std::uint64_t queued = run.lap();
    const Command& program = files().program_for(request);
    const std::string prefix = fmt::format("run-{}-", request.id);
    request.staging = files().jail().inside("work/" + prefix);
    wire::FinishedT finished;
    try {
        finished = run_in_host(run, std::move(request), program);
        finished.wait_microseconds += queued;
    } catch (const StoreError& error) {
        // The file may just be too large for this disk. If the disk is at fault, the site will find out.
        site_.note_fault();
        finished.suspicion = error.what();
    }
    if (finished.returned) return finished;
    if (finished.report.empty() || !finished.death.empty()) files().jail().remove_work(prefix);
    ++finished_count_;
    Site::Counters& counters = site_.counters();
    ++(cancelled.stop_requested() || channel_.is_closed() ? counters.returned
       : finished.death.empty()                           ? counters.finished
                                                          : counters.died);
    return finished;
}

wire::FinishedT Client::run_in_host(Run& run, wire::RunT request, const Command& program) {
    const std::stop_token cancelled = run.cancel.get_token();
    BuildFiles& build_files = files();
    build_files.fetch(request.id, request.known, run.holds);
    const std::uint64_t fetching = run.lap();

    const std::uint64_t id = request.id;
    const SlotTable::Claim claim{request.cpus, request.memory_mib};
    if (!tenant_.acquire(claim, run.recall.get_token())) return turn_away(request);
    const std::uint64_t waiting = run.lap();
    const std::uint64_t mark = site_.mark();
    wire::FinishedT finished = [&] {
        const ScopeExit release([&] { tenant_.release(claim); });
        request.holds_small_outputs = true;
        // Without one, a tool would not find its system's files.
        request.needs_sandbox = true;
        CoordinatorFiles source(channel_, build_files, id, run.holds);
        return hosts_.run(program, std::move(request), source, site_.idle_slots(), cancelled);
    }();
    if (cancelled.stop_requested()) hosts_.abandon(id);
    finished.run_microseconds = run.lap();
    finished.suspicion = site_.suspicion_since(mark, finished.run_microseconds < 50'000);

    if (!build_files.collect(finished.outputs, run.holds)) {
        finished.outputs.clear();
        finished.death = "changed its outputs after it had finished";
    }
    finished.fetch_microseconds = fetching;
    finished.wait_microseconds = waiting;
    finished.store_microseconds = run.lap();
    return finished;
}

wire::FinishedT Client::turn_away(const wire::RunT& request) {
    if (request.resumes != 0) hosts_.abandon(request.resumes);
    ++site_.counters().returned;
    wire::FinishedT finished;
    finished.returned = true;
    return finished;
}

wire::ChunkT Client::read_output(const wire::ReadT& read) {
    const std::shared_ptr<Run> run = find_run(read.run);
    if (!run || !run->holds.has(read.digest)) throw Error("that file is no output of the action");
    return read_chunk(File::open(site_.blobs().path_of(read.digest)), read.offset, read.size);
}

std::shared_ptr<Client::Run> Client::find_run(std::uint64_t id, bool takes) {
    const std::scoped_lock lock(runs_mutex_);
    const auto found = runs_.find(id);
    if (found == runs_.end()) return nullptr;
    return takes ? std::move(runs_.extract(found).mapped()) : found->second;
}

BuildFiles& Client::files() {
    const std::scoped_lock lock(files_mutex_);
    return files_ ? *files_ : files_.emplace(site_, channel_);
}

}  // namespace kiln::worker
