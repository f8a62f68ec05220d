// Serves one connected coordinator: runs its actions in a jail of its own, and returns their outputs.
#pragma once

#include "common/thread_pool.hpp"
#include "worker/daemon/build_files.hpp"
#include "worker/host_pool.hpp"

namespace kiln::worker {

class Client {
public:
    Client(Site& site, wire::BuildStatusT identity, std::function<void(wire::Bytes)> send);
    // Ends the client's actions, and waits until they have gone.
    ~Client();

    // None of these blocks, and they are for one thread at a time.
    void receive(const wire::Bytes& bytes);
    void offer(const wire::OfferT& offer);
    void disconnect();

    wire::BuildStatusT status();
    // What it has here, and this worker's part of what it has yet to send.
    Appetite appetite() const;
    unsigned busy_slots() { return tenant_.busy_slots(); }
    std::uint64_t finished_count() const { return finished_count_; }

private:
    struct Run;

    void accept(Channel::Request request);
    wire::FinishedT run(Run& run, wire::RunT request);
    wire::FinishedT run_in_host(Run& run, wire::RunT request, const Command& program);
    wire::FinishedT turn_away(const wire::RunT& request);
    wire::ChunkT read_output(const wire::ReadT& read);
    std::shared_ptr<Run> find_run(std::uint64_t id, bool takes = false);
    BuildFiles& files();

    Site& site_;
    wire::BuildStatusT identity_;
    std::optional<wire::OfferT> last_offer_;
    double backlog_ = 0;
    std::atomic<unsigned> wanted_slots_ = 0;
    std::atomic<std::uint64_t> finished_count_ = 0;

    Channel channel_;
    SlotTable::Tenant tenant_;
    std::mutex files_mutex_;
    std::optional<BuildFiles> files_;
    HostPool hosts_;
    std::mutex runs_mutex_;
    // Until the reply; or until the coordinator says so, if a run has paused or has outputs to be read.
    std::unordered_map<std::uint64_t, std::shared_ptr<Run>> runs_;
    // Apart, so that outputs keep flowing while every action thread is busy.
    ThreadPool action_threads_;
    ThreadPool transfer_threads_{2};
};

}  // namespace kiln::worker
