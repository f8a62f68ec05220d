#include "coordinator/state/node_table.hpp"

#include "common/error.hpp"

#include <limits>

namespace kiln::state {

NodeTable::NodeTable(Snapshot snapshot)
    : snapshot_(std::move(snapshot)), size_(static_cast<std::uint32_t>(snapshot_.records().size())) {}

std::optional<NodeId> NodeTable::find(std::uint8_t kind, std::string_view name) {
    const std::uint64_t hash = key_hash(kind, name);
    if (const std::optional<NodeId> stored = find_in(snapshot_.index(), hash, kind, name)) return stored;
    Shard& shard = shard_for(hash);
    const std::scoped_lock lock(shard.mutex);
    return find_in(shard.index, hash, kind, name);
}

NodeId NodeTable::intern(std::uint8_t kind, std::string_view name) {
    const std::uint64_t hash = key_hash(kind, name);
    if (const std::optional<NodeId> stored = find_in(snapshot_.index(), hash, kind, name)) return *stored;
    Shard& shard = shard_for(hash);
    const std::scoped_lock lock(shard.mutex);
    if (const std::optional<NodeId> added = find_in(shard.index, hash, kind, name)) return *added;

    if (name.size() > std::numeric_limits<std::uint16_t>::max())
        throw Error("'{}...' is too long", name.substr(0, 60));
    if (size_ >= graph::max_nodes - 4096) throw Error("the graph has more than a thousand million nodes");
    auto* text = static_cast<char*>(shard.memory.allocate(name.size() + 1, 1));
    text[name.copy(text, name.size())] = '\0';
    const NodeId id{size_++};
    added_[id] = {
        .name = Reference::to(text), .name_size = static_cast<std::uint16_t>(name.size()), .kind = kind};
    insert(shard, hash, id);
    return id;
}

char* NodeTable::allocate(NodeId owner, std::size_t size) {
    // Neighbouring nodes are mostly handled by one thread, and are read together.
    Shard& shard = shards_[index_of(owner) / 256 % shards_.size()];
    const std::scoped_lock lock(shard.mutex);
    return static_cast<char*>(shard.memory.allocate(size, 8));
}

Record& NodeTable::claim(NodeId id) {
    if (index_of(id) >= size_) size_ = index_of(id) + 1;
    return record(id);
}

void NodeTable::index_claimed() {
    for (auto number = static_cast<std::uint32_t>(snapshot_.records().size()); number < size_; ++number) {
        const NodeView node = view(NodeId{number});
        if (node.record.kind == 0) continue;
        const std::uint64_t hash = key_hash(node.record.kind, node.name());
        insert(shard_for(hash), hash, NodeId{number});
    }
}

bool NodeTable::has_key(NodeId id, std::uint8_t kind, std::string_view name) const {
    const NodeView node = view(id);
    return node.record.kind == kind && node.name() == name;
}

std::optional<NodeId> NodeTable::find_in(std::span<const std::uint32_t> index, std::uint64_t hash,
                                         std::uint8_t kind, std::string_view name) const {
    if (index.empty()) return std::nullopt;
    const std::uint32_t slot = probe(index, hash, [&](NodeId id) { return has_key(id, kind, name); });
    return slot == 0 ? std::nullopt : std::optional(NodeId{slot - 1});
}

void NodeTable::insert(Shard& shard, std::uint64_t hash, NodeId id) {
    const auto place = [&](std::uint64_t position, std::uint32_t slot) {
        probe(std::span(shard.index), position, [](NodeId) { return false; }) = slot;
    };
    if (++shard.count * 2 > shard.index.size()) {
        const auto old =
            std::exchange(shard.index, std::vector<std::uint32_t>(std::bit_ceil(shard.count * 4)));
        for (const std::uint32_t slot : old) {
            if (slot == 0) continue;
            const NodeView node = view(NodeId{slot - 1});
            place(key_hash(node.record.kind, node.name()), slot);
        }
    }
    place(hash, index_of(id) + 1);
}

}  // namespace kiln::state
