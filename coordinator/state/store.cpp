#include "coordinator/state/store.hpp"

#include "common/error.hpp"

#include <oneapi/tbb/concurrent_queue.h>

#include <algorithm>
#include <condition_variable>

namespace kiln::state {
namespace {

using graph::Revision;

constexpr auto write_interval = std::chrono::milliseconds(20);
constexpr std::size_t max_batch_size = 1 << 20;

struct Change {
    NodeId id;
    bool only_confirmed;
};

}  // namespace

// First in, first out, without a lock: a node is queued before its dependants can finish.
struct Store::Queue : tbb::concurrent_queue<Change, std::allocator<Change>> {};

Store::Store(const std::string& folder, Access access, graph::TaskPool& pool)
    : folder_(folder),
      access_(access),
      pool_(pool),
      table_(open_snapshot()),
      journal_(folder + "/journal", table_.snapshot().checksum(),
               [this](NodeId id) -> Record& { return table_.claim(id); }),
      revision_(std::max(table_.snapshot().revision(), journal_.last_revision())),
      queue_(std::make_unique<Queue>()) {
    table_.index_claimed();
    for (auto number = static_cast<std::uint32_t>(table_.snapshot().records().size()); number < size();
         ++number) {
        defined_.push_back(table_.record(NodeId{number}).kind != 0);
    }
    if (access == Access::read_only) return;
    writer_ = std::jthread([this](const std::stop_token& stop) { write_in_batches(stop); });
}

Store::~Store() = default;

Snapshot Store::open_snapshot() {
    const std::string path = folder_ + "/snapshot";
    if (!status_of(path.c_str())) return {};
    std::optional<Snapshot> snapshot = Snapshot::open(path, pool_);
    if (snapshot) return std::move(*snapshot);
    was_damaged_ = true;
    if (access_ == Access::read_write) remove_file(path);
    return {};
}

graph::History Store::history(NodeId id) const {
    const NodeView node = view(id);
    return {node.record.computed_at, node.edges()};
}

void Store::remember(NodeId id, graph::Edges edges, const graph::Value& value, bool changed) {
    Record& record = table_.record(id);
    const NodeView old = view(id);
    changed = changed || record.computed_at == Revision::never;
    const bool same_edges = std::ranges::equal(old.edges(), edges);
    const bool same_value = old.value() == value.bytes;
    const bool same =
        !changed && same_edges && same_value && record.stamp == value.stamp && record.flags == value.flags;
    const auto is_newer = [&](graph::Edge edge) { return changed_at(edge.node()) > record.computed_at; };
    if (same && std::ranges::none_of(dependencies_in(edges), is_newer)) return;

    if (!same_edges || record.flags != value.flags) ++shape_;
    if (!same_edges) {
        char* copy = table_.allocate(id, edges.size_bytes());
        bytes_in(edges).copy(copy, edges.size_bytes());
        record.edges = Reference::to(copy);
        record.edge_count = static_cast<std::uint32_t>(edges.size());
    }
    if (!same_value) {
        const std::uint64_t size = value.bytes.size();
        char* copy = table_.allocate(id, sizeof size + size);
        value.bytes.copy(copy + bytes_of(size).copy(copy, sizeof size), size);
        record.value = Reference::to(copy);
    }
    record.stamp = value.stamp;
    record.flags = value.flags;
    record.computed_at = revision_;
    if (changed) record.changed_at = revision_;
    if (access_ == Access::read_write) enqueue(id, same);
}

void Store::flush() {
    const std::scoped_lock lock(write_mutex_);
    write_queued();
    if (write_failure_) std::rethrow_exception(write_failure_);
}

void Store::begin_revision() {
    flush();
    const std::scoped_lock lock(write_mutex_);
    revision_ = Revision{static_cast<std::uint32_t>(revision_) + 1};
}

void Store::forget(NodeId id) {
    const std::scoped_lock lock(write_mutex_);
    Record& record = table_.record(id);
    record = {.name = record.name, .name_size = record.name_size, .kind = record.kind};
    ++shape_;
    enqueue(id, false);
}

bool Store::compact(const std::function<bool(NodeId)>& is_root) {
    flush();
    // Replaying costs more a byte than mapping, and a rewrite is paid for by the writes before it.
    if (journal_.byte_size() < (64 << 10) + table_.snapshot().byte_size() / 16) return false;

    std::vector<bool> kept(size());
    std::vector<NodeId> nodes;
    const auto keep = [&](NodeId id) {
        if (!kept[index_of(id)]) nodes.push_back(id);
        kept[index_of(id)] = true;
    };
    for (std::uint32_t number = 0; number < size(); ++number) {
        if (table_.record(NodeId{number}).computed_at != Revision::never && is_root(NodeId{number}))
            keep(NodeId{number});
    }
    for (std::size_t next = 0; next < nodes.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows
        for (const graph::Edge edge : view(nodes[next]).edges()) keep(edge.node());
    }
    // In the order they were first met, which is close to the order in which builds visit them.
    nodes.clear();
    for (std::uint32_t number = 0; number < size(); ++number) {
        if (kept[number]) nodes.push_back(NodeId{number});
    }
    Snapshot::write(folder_ + "/snapshot", nodes, [this](NodeId id) { return view(id); }, revision_, pool_);
    remove_file(folder_ + "/journal");
    access_ = Access::read_only;
    return true;
}

void Store::enqueue(NodeId id, bool only_confirmed) {
    queue_->push({id, only_confirmed});
    if (!has_news_ && !has_news_.exchange(true)) has_news_.notify_one();
}

// Sleeps while there is nothing to write, so that an idle service takes no time.
void Store::write_in_batches(const std::stop_token& stop) {
    const std::stop_callback wake(stop, [this] {
        has_news_ = true;
        has_news_.notify_one();
    });
    std::condition_variable_any timer;
    for (bool is_last = false; !is_last;) {
        if (!stop.stop_requested()) has_news_.wait(false);
        std::unique_lock lock(write_mutex_);
        is_last = timer.wait_for(lock, stop, write_interval, [&] { return stop.stop_requested(); });
        has_news_ = false;
        write_queued();
    }
}

// Needs the write mutex. After one failure nothing more is written, which keeps the journal a prefix.
void Store::write_queued() {
    if (write_failure_) return;
    const std::size_t stored_count = table_.snapshot().records().size();
    const auto define = [&](NodeId id) {
        if (index_of(id) < stored_count) return;
        const std::size_t position = index_of(id) - stored_count;
        if (position >= defined_.size()) defined_.resize(position + 1);
        if (!defined_[position]) journal_.add_definition(id, view(id));
        defined_[position] = true;
    };
    try {
        for (Change change{}; queue_->try_pop(change);) {
            if (change.only_confirmed) {
                journal_.add_confirmation(change.id);
            } else {
                define(change.id);
                for (const graph::Edge edge : view(change.id).edges()) define(edge.node());
                journal_.add_result(change.id, view(change.id));
            }
            if (journal_.batch_size() >= max_batch_size) journal_.write_batch(revision_);
        }
        journal_.write_batch(revision_);
    } catch (const Error&) {
        write_failure_ = std::current_exception();
    }
}

}  // namespace kiln::state
