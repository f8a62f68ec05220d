// All nodes by id and by (kind, name): the snapshot's in place, and newer ones in memory.
#pragma once

#include "coordinator/graph/node_array.hpp"
#include "coordinator/state/snapshot.hpp"

#include <array>
#include <memory_resource>
#include <mutex>
#include <vector>

namespace kiln::state {

class NodeTable {
public:
    explicit NodeTable(Snapshot snapshot);

    const Snapshot& snapshot() const { return snapshot_; }
    // Every id is below this.
    std::uint32_t size() const { return size_; }

    Record& record(NodeId id) const {
        const std::span<Record> stored = snapshot_.records();
        return index_of(id) < stored.size() ? stored[index_of(id)] : added_[id];
    }
    NodeView view(NodeId id) const { return {record(id), snapshot_.base()}; }

    // These three may be called from any thread.
    std::optional<NodeId> find(std::uint8_t kind, std::string_view name);
    NodeId intern(std::uint8_t kind, std::string_view name);
    // 8-aligned memory for the node's data, kept for as long as the table.
    char* allocate(NodeId owner, std::size_t size);

    // For replaying a journal: first its records are filled in, then they are indexed.
    Record& claim(NodeId id);
    void index_claimed();

private:
    struct alignas(64) Shard {
        std::mutex mutex;
        std::vector<std::uint32_t> index;
        std::size_t count = 0;
        std::pmr::monotonic_buffer_resource memory;
    };

    Shard& shard_for(std::uint64_t hash) { return shards_[hash >> 56]; }
    bool has_key(NodeId id, std::uint8_t kind, std::string_view name) const;
    std::optional<NodeId> find_in(std::span<const std::uint32_t> index, std::uint64_t hash, std::uint8_t kind,
                                  std::string_view name) const;
    void insert(Shard& shard, std::uint64_t hash, NodeId id);

    Snapshot snapshot_;
    graph::NodeArray<Record> added_;
    std::atomic<std::uint32_t> size_;
    std::array<Shard, 256> shards_;
};

}  // namespace kiln::state
