// A cache on a server that takes GET, HEAD and PUT: plain HTTP or HTTPS, or S3.
#pragma once

#include "coordinator/cache/server.hpp"
#include "coordinator/cache/store.hpp"

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>

namespace kiln::cache {

class HttpStore final : public Store {
public:
    explicit HttpStore(Server server);
    ~HttpStore() override;

    std::optional<std::string> get(const ObjectName& name) override;
    bool has(const ObjectName& name) override;
    void put(const ObjectName& name, std::string_view bytes) override;
    void cancel() override { ++outages_; }

private:
    class Connection;
    class Trust;
    enum class Method { get, head, put };
    using Clock = std::chrono::steady_clock;

    // Nothing if the server has no such object.
    std::optional<std::string> request(Method method, const ObjectName& name, std::string_view body = {});
    std::pair<long, std::string> exchange(Method method, const ObjectName& name, std::string_view body);
    void wait_for(Connection& connection, Method method);

    const Server server_;
    const std::unique_ptr<Trust> trust_;
    std::mutex mutex_;
    std::vector<std::unique_ptr<Connection>> idle_;
    std::atomic<Clock::time_point> last_progress_{};  // Of any request
    std::atomic<std::int64_t> bytes_moved_ = 0;
    std::atomic<unsigned> outages_ = 0;
};

}  // namespace kiln::cache
