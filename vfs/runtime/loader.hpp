// What an engine holds: one entry a name, kept while a handle has it or reaches it over references. All of it
// is for the engine's thread, and changes only in calls from there.
#pragma once

#include "common/thread_pool.hpp"
#include "vfs/runtime/bindings.hpp"
#include "vfs/runtime/source.hpp"

#include <kiln/runtime.h>

#include <set>
#include <unordered_map>

namespace kiln::runtime {

struct Handle;

struct Entry {
    std::string name;
    Blob blob;
    std::uint64_t version = 0;  // Counts blobs
    std::string problem;
    std::vector<std::string> references;

    Source* source = nullptr;
    std::uint64_t request = 0;
    std::stop_source cancel{std::nostopstate};

    std::map<std::uint64_t, Handle*> handles;  // By number
    std::vector<Entry*> prefetched;
    std::size_t referrers = 0;  // Entries that have prefetched this one
};

struct Handle {
    std::function<void(kiln_event)> tell;
    std::uint64_t number = 0;
    Entry* entry = nullptr;
    std::uint64_t told_version = 0;
    std::string told_problem;
};

class Loader {
public:
    ~Loader() { close(); }

    Inbox& inbox() { return inbox_; }
    ThreadPool& pool() { return pool_; }
    std::string bound(const std::string& name) const { return bindings_.bind(name); }

    kiln_mount mount(std::unique_ptr<Source> source);
    void unmount(kiln_mount mount);
    void bind(const std::string& placeholder, const char* value);
    void set_prefetch(bool prefetches);

    // The handle must stay in place until it is released.
    void load(const std::string& name, Handle& handle);
    void release(Handle& handle);
    void poll(std::chrono::milliseconds patience);
    std::size_t pending() const { return unanswered_.size() + untold_.size(); }

    // Ends all work. Entries stay, for the handles that remain.
    void close();
    bool is_closed() const { return is_closed_; }

private:
    Entry& entry_for(const std::string& name);
    Source* source_for(const std::string& name) const;
    void request(Entry& entry, Source* source);
    void cancel(Entry& entry);
    void accept(Entry& entry, Arrival arrival);
    void prefetch(Entry& entry);
    void follow_mounts();
    void prefetch_afresh();
    void collect();
    void tell();

    Inbox inbox_;
    ThreadPool pool_{4};
    std::map<kiln_mount, std::unique_ptr<Source>, std::greater<>> mounts_;
    Bindings bindings_;
    bool prefetches_ = true;
    bool is_closed_ = false;
    kiln_mount last_mount_ = 0;
    std::uint64_t last_number_ = 0;  // Of requests and handles

    std::unordered_map<std::string, Entry> entries_;
    std::unordered_map<std::uint64_t, Entry*> requests_;
    std::set<const Entry*> unanswered_;
    std::map<std::uint64_t, Handle*> untold_;
    std::set<Entry*> suspects_;  // They have lost a handle or a referrer
};

}  // namespace kiln::runtime
