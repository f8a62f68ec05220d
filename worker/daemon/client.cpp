#include "worker/daemon/client.hpp"

#include "common/name.hpp"
#include "common/transport/transfer.hpp"

#include <filesystem>

namespace kiln::worker {
namespace {

// An action's files come from its coordinator.
class CoordinatorFiles final : public vfs::FileSource {
public:
    CoordinatorFiles(Channel& channel, BlobFetcher& fetcher, std::uint64_t run)
        : channel_(channel), fetcher_(fetcher), run_(run) {}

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
        if (fetcher_.locate(file)) return;
        // A host remembers answers from earlier runs, but a coordinator serves only what this one was
        // offered.
        if (!offered_.contains(file.digest)) ask({wire::query(file.kind, file.name)});
        fetcher_.fetch(run_, {&file, 1});
        if (file.path.empty()) file.presence = wire::Presence::changed;
    }

private:
    Channel& channel_;
    BlobFetcher& fetcher_;
    std::uint64_t run_;
    std::unordered_set<Digest> offered_;
};

std::string path_in(const std::string& folder, const std::string& leaf) {
    if (!is_name(leaf) || leaf != leaf_of(leaf)) throw Error("'{}' is not a plain file name", leaf);
    return join_path(folder, leaf);
}

}  // namespace

Client::Client(Site& site, std::function<void(wire::Bytes)> send)
    : site_(site),
      folder_(site.scratch_path()),
      channel_(std::move(send)),
      hosts_(site.slot_count()),
      // Twice the slots: the next actions fetch their inputs while the current ones run.
      action_threads_(std::make_unique<ThreadPool>(2 * site.slot_count())),
      transfer_threads_(std::make_unique<ThreadPool>(2)) {}

Client::~Client() {
    disconnect();
    action_threads_.reset();
    transfer_threads_.reset();
    hosts_.clear();
    run_program("kiln-worker", [this] { return remove_tree(folder_), 0; });
}

void Client::receive(const wire::Bytes& bytes) {
    if (std::optional<Channel::Request> request = channel_.receive(bytes)) {
        ThreadPool& threads = request->body.type == wire::Body::Run ? *action_threads_ : *transfer_threads_;
        serve_on(threads, std::move(*request));
    }
}

void Client::disconnect() {
    channel_.close("the coordinator has gone");
    hosts_.shut_down();
}

void Client::serve_on(ThreadPool& threads, Channel::Request request) {
    threads.post([this, request = std::move(request)]() mutable {
        if (!channel_.is_closed())
            channel_.answer(request.id, [&] { return serve(std::move(request.body)); });
    });
}

wire::Message Client::serve(wire::Message request) {
    if (wire::RunT* action = request.AsRun()) return wire::message(run(std::move(*action)));
    if (const wire::ReadT* read = request.AsRead()) {
        return wire::message(read_chunk(site_.blobs().path_of(read->digest), read->offset, read->size));
    }
    if (const wire::AbandonT* paused = request.AsAbandon()) {
        hosts_.abandon(paused->run);
        return request;
    }
    const auto hello = wire::expect<wire::HelloT>(std::move(request));
    if (hello.version != wire::protocol_version) {
        throw Error("it speaks protocol version {}, and this coordinator version {}", wire::protocol_version,
                    hello.version);
    }
    make_folders(folder_);
    wire::WelcomeT welcome;
    welcome.slots = site_.slot_count();
    welcome.machine = machine_type();
    return wire::message(std::move(welcome));
}

wire::FinishedT Client::run(wire::RunT request) {
    const Command& program = program_for(request);
    fetcher_.fetch(request.id, request.known);
    request.staging = fmt::format("{}/run-{}-", folder_, request.id);
    // Without one, a tool would run on this machine's system files.
    request.needs_sandbox = true;
    CoordinatorFiles files(channel_, fetcher_, request.id);
    wire::FinishedT finished = [&] {
        const Site::Slot slot(site_, request.cpus);
        return hosts_.run(program, std::move(request), files);
    }();
    store_outputs(finished.outputs);
    return finished;
}

// The coordinator's own loader runs its host on its own libraries, so nothing of this machine's is used.
const Command& Client::program_for(const wire::RunT& request) {
    const std::scoped_lock lock(programs_mutex_);
    if (const auto known = programs_.find(request.bundle); known != programs_.end()) return known->second;

    wire::AskBundleT question;
    question.run = request.id;
    auto bundle = wire::expect<wire::BundleT>(channel_.call(wire::message(question)).get());
    fetcher_.fetch(request.id, bundle.files);
    const std::string folder = fmt::format("{}/program-{}", folder_, request.bundle);
    make_folders(folder);
    std::string all_paths;
    for (const wire::AnswerT& file : bundle.files) {
        if (file.path.empty()) throw Error("'{}' changed while it was being sent", file.name);
        std::filesystem::create_symlink(file.path, path_in(folder, file.name));
        all_paths += path_in(folder, file.name) + ':';
    }
    Command command{.arguments = {path_in(folder, bundle.loader), "--inhibit-cache", "--inhibit-rpath",
                                  all_paths, "--library-path", folder, path_in(folder, bundle.host)},
                    .environment = std::vector<std::string>()};
    if (bundle.plugin.empty()) command.arguments.emplace_back("--tools");
    command.arguments.push_back(bundle.plugin.empty() ? folder_ + "/sandboxes"
                                                      : path_in(folder, bundle.plugin));
    return programs_[request.bundle] = std::move(command);
}

// Outputs stay in the store, where later actions that read them will find them.
void Client::store_outputs(std::vector<wire::OutputT>& outputs) {
    std::uint64_t inline_budget = chunk_size;
    for (wire::OutputT& output : outputs) {
        if (output.size <= inline_budget) {
            inline_budget -= output.size;
            output.content = std::make_unique<wire::ChunkT>(
                read_chunk(output.path, 0, static_cast<std::uint32_t>(output.size)));
        }
        site_.blobs().adopt(std::exchange(output.path, {}), output.digest, BlobStore::Trust::claimed);
    }
}

}  // namespace kiln::worker
