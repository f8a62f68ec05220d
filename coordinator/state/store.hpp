// The graph's memory: results are kept in the node table at once, and reach the journal within a
// moment, so a killed build loses almost nothing. The caller holds the folder's lock.
#pragma once

#include "coordinator/state/journal.hpp"
#include "coordinator/state/node_table.hpp"

#include <exception>
#include <thread>

namespace kiln::state {

class Store final : public graph::Memory {
public:
    enum class Access { read_only, read_write };

    Store(const std::string& folder, Access access, graph::TaskPool& pool);
    ~Store() override;

    // True if a damaged snapshot was ignored.
    bool was_damaged() const { return was_damaged_; }

    std::uint32_t size() const { return table_.size(); }
    NodeView view(NodeId id) const { return table_.view(id); }
    std::optional<NodeId> find(std::uint8_t kind, std::string_view name) { return table_.find(kind, name); }
    // The kind must not be 0.
    NodeId intern(std::uint8_t kind, std::string_view name) { return table_.intern(kind, name); }

    graph::History history(NodeId id) const override;
    graph::Revision changed_at(NodeId id) const override { return table_.record(id).changed_at; }
    void remember(NodeId id, graph::Edges edges, const graph::Value& value, bool changed) override;

    graph::Revision revision() const { return revision_; }
    // Grows whenever a node's edges or flags change.
    std::uint64_t shape() const { return shape_; }

    // From any thread. Throws an Error if anything could not be written.
    void flush();

    // These three are for when no evaluator is running.
    void begin_revision();
    void forget(NodeId id);
    // If the journal has grown enough, folds it into a new snapshot of the nodes that `is_root` picks
    // and all they lead to. Nothing can be remembered afterwards. Returns whether it did.
    bool compact(const std::function<bool(NodeId)>& is_root);

private:
    struct Queue;

    Snapshot open_snapshot();
    void enqueue(NodeId id, bool only_confirmed);
    void write_in_batches(const std::stop_token& stop);
    void write_queued();

    std::string folder_;
    Access access_;
    graph::TaskPool& pool_;
    bool was_damaged_ = false;
    NodeTable table_;
    Journal journal_;
    graph::Revision revision_;

    std::atomic<std::uint64_t> shape_ = 0;
    std::unique_ptr<Queue> queue_;
    std::atomic<bool> has_news_ = false;
    std::mutex write_mutex_;
    std::vector<bool> defined_;  // On disk, by id less the snapshot's size
    std::exception_ptr write_failure_;
    std::jthread writer_;
};

}  // namespace kiln::state
