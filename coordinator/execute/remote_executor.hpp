// Runs actions on one worker, over one connection, and serves it their files.
#pragma once

#include "common/thread_pool.hpp"
#include "coordinator/execute/remote_run.hpp"
#include "coordinator/execute/worker_link.hpp"

namespace kiln::execute {

struct Introduction {
    ClientKey key;
    wire::HelloT hello;
    unsigned cpu_level = 0;
};

class RemoteExecutor final : public SiteExecutor {
public:
    struct Events {
        std::function<void(const wire::WelcomeT&, const wire::OfferT&)> offered;
        // Once at most, and before any attempt comes back for it. A faulty worker is alive, but of no use.
        std::function<void(const std::string& reason, bool is_faulty)> gone;
        // Before the tool comes back.
        std::function<void(const std::string& reason)> declines_tools;
    };

    // Connects in the background.
    RemoteExecutor(std::string name, const Address& address, const Introduction& introduction, Events events);
    ~RemoteExecutor() override { shut_down(); }

    void execute(Attempt attempt, OnEnd on_end) override;
    void tell(const wire::DemandT& demand);
    // Returns every attempt, and frees the connection and the threads. No event comes afterwards.
    void shut_down();

private:
    void greet(const Introduction& introduction);
    void receive(Channel::Request request);
    void serve(Channel::Request& request);
    void send_run(std::uint64_t id);
    void collect(std::uint64_t id, wire::Message reply, trace::Clock::time_point arrived);
    void take_result(RemoteRun& run, wire::FinishedT finished, trace::Clock::time_point arrived);
    void download_outputs(RemoteRun& run, std::vector<wire::OutputT>& outputs);
    void abandon(std::uint64_t id, bool only_if_waiting = false);
    std::shared_ptr<RemoteRun> find_run(std::uint64_t id, bool takes = false);
    void give_up(const std::string& reason, bool is_faulty);

    const std::string name_;
    Events events_;
    std::optional<wire::WelcomeT> welcome_;
    std::string no_tools_;
    std::once_flag gone_;
    std::atomic<bool> is_draining_ = false;
    std::atomic<bool> has_died_ = false;
    std::mutex mutex_;
    std::unordered_map<std::uint64_t, std::shared_ptr<RemoteRun>> runs_;
    std::uint64_t last_run_ = 0;
    // Apart, since collecting waits for the worker, and the worker may wait to be served.
    ThreadPool serving_threads_{2};
    ThreadPool collecting_threads_{4};
    WorkerLink link_;
    Channel& channel_ = link_.channel();
};

}  // namespace kiln::execute
