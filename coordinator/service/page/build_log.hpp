// The builds that are under way and the latest that have ended, which are kept in a folder. For any thread.
#pragma once

#include "common/thread_pool.hpp"
#include "coordinator/service/page/call.hpp"
#include "coordinator/service/page/recording.hpp"

namespace kiln::service::page {

class BuildLog : public std::enable_shared_from_this<BuildLog> {
public:
    enum class Part { summary, details, timeline };

    // Reads what an earlier service left, and ignores what is damaged.
    explicit BuildLog(std::string folder);
    ~BuildLog() { background_.finish(); }

    // For a build that someone else ordered.
    std::shared_ptr<Witness> witness_for(const BuildOrder& order);
    // Gives the order a witness and a way to be cancelled, and returns the build's id.
    std::uint64_t adopt(BuildOrder& order);

    // These throw a Refusal for a build that is not known.
    void cancel(std::uint64_t id);
    json::object read(std::uint64_t id, Part part) const;

    // Newest first: all that have not ended, and at most this many that have, and as many again for assets.
    json::array summaries(std::size_t max_ended) const;

    struct Activity {
        std::uint64_t ended = 0;  // Since the service started
        bool is_building = false;
    };
    Activity activity() const;

    // Rises with every event of any build.
    std::uint64_t version() const { return version_; }
    // These call `wake`, which must not wait, unless the call has ended first: once the version is not this
    // one, and once the build has ended.
    void await_change(std::uint64_t seen, SharedCall call, std::function<void()> wake);
    void await_end(std::uint64_t id, SharedCall call, std::function<void()> wake);

private:
    class Recorder;

    // Those whose calls have ended are dropped.
    class Waiters {
    public:
        void add(SharedCall call, std::function<void()> wake);
        void wake_all() const;

    private:
        std::vector<std::pair<SharedCall, std::function<void()>>> waiting_;
    };
    struct Entry {
        std::shared_ptr<Recording> recording;  // Null once it is in the folder
        std::optional<json::object> summary;   // Once it has ended
        std::optional<std::stop_source> canceller;
        Waiters for_end;
    };

    std::shared_ptr<Witness> open(const BuildOrder& order);  // Under the mutex
    void close(const std::shared_ptr<Recording>& recording);
    void save(const Recording& recording);
    void drop_oldest();
    void changed();
    Entry find(std::uint64_t id) const;
    std::string path_of(std::uint64_t id) const;

    const std::string folder_;
    mutable std::mutex mutex_;
    std::map<std::uint64_t, Entry, std::greater<>> entries_;
    std::uint64_t last_id_ = 0;
    std::uint64_t ended_count_ = 0;
    std::atomic<std::uint64_t> version_ = 1;
    std::atomic<bool> has_waiters_ = false;
    Waiters for_change_;
    ThreadPool background_{1};  // Witnesses never wait for the disk or for JSON
};

}  // namespace kiln::service::page
