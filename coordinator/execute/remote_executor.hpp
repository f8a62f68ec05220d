// Runs actions on one worker, and serves it their files.
#pragma once

#include "common/thread_pool.hpp"
#include "common/transport/channel.hpp"
#include "common/transport/socket.hpp"
#include "coordinator/execute/executor.hpp"

namespace kiln::execute {

class RemoteExecutor final : public Executor {
public:
    struct Events {
        std::function<void(RemoteExecutor&, unsigned slots)> ready;
        // Once at most, and before any action comes back as lost.
        std::function<void(const std::string& reason)> gone;
        // Before the tool comes back as lost.
        std::function<void(const std::string& reason)> declines_tools;
    };

    // Connects in the background.
    RemoteExecutor(const Address& address, const Keys& keys, Events events);
    ~RemoteExecutor() override;

    void execute(std::shared_ptr<Action> action, OnOutcome on_outcome) override;

private:
    class Run;

    void greet();
    void receive(const wire::Bytes& bytes);
    void serve(Channel::Request& request);
    void send_run(std::uint64_t id);
    void collect(std::uint64_t id, wire::Message reply);
    std::shared_ptr<PausedRun> pause(std::uint64_t id);
    std::shared_ptr<Run> find_run(std::uint64_t id);
    void give_up(const std::string& reason);

    Events events_;
    std::once_flag gone_;
    std::mutex mutex_;
    std::unordered_map<std::uint64_t, std::shared_ptr<Run>> runs_;
    std::uint64_t last_run_ = 0;
    Channel channel_;
    // Apart, since collecting waits for the worker, and the worker may wait to be served.
    std::unique_ptr<ThreadPool> serving_threads_ = std::make_unique<ThreadPool>(2);
    std::unique_ptr<ThreadPool> collecting_threads_ = std::make_unique<ThreadPool>(4);
    std::unique_ptr<Socket> socket_;
};

}  // namespace kiln::execute
