// Serves one connected coordinator: installs its programs, runs its actions and returns their outputs.
#pragma once

#include "common/thread_pool.hpp"
#include "worker/daemon/blob_fetcher.hpp"
#include "worker/host_pool.hpp"

#include <map>

namespace kiln::worker {

class Client {
public:
    Client(Site& site, std::function<void(wire::Bytes)> send);
    // Ends the client's actions, and waits until they have gone.
    ~Client();

    // These two do not block.
    void receive(const wire::Bytes& bytes);
    void disconnect();

private:
    void serve_on(ThreadPool& threads, Channel::Request request);
    wire::Message serve(wire::Message request);
    wire::FinishedT run(wire::RunT request);
    const Command& program_for(const wire::RunT& request);
    void store_outputs(std::vector<wire::OutputT>& outputs);

    Site& site_;
    std::string folder_;
    Channel channel_;
    BlobFetcher fetcher_{site_, channel_};
    HostPool hosts_;
    std::mutex programs_mutex_;
    std::map<std::uint32_t, Command> programs_;
    // Apart, so that outputs keep flowing while every action thread is busy.
    std::unique_ptr<ThreadPool> action_threads_;
    std::unique_ptr<ThreadPool> transfer_threads_;
};

}  // namespace kiln::worker
