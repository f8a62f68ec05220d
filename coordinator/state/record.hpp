// A node's fixed-size record: all that a no-op needs, laid out the same in the snapshot and in memory.
#pragma once

#include "common/bytes.hpp"
#include "common/quick_hash.hpp"
#include "coordinator/graph/node.hpp"

#include <cstdint>

namespace kiln::state {

using graph::NodeId;

// Bump when the snapshot, the journal or the meaning of any value changes.
constexpr std::uint64_t format_version = 1;

// Where variable-size data is: an offset into the snapshot, or an address with the top bit set.
class Reference {
public:
    Reference() = default;
    static Reference at_offset(std::uint64_t offset) { return Reference(offset); }
    static Reference to(const void* address) {
        return Reference(reinterpret_cast<std::uintptr_t>(address) | in_memory);
    }

    explicit operator bool() const { return bits_ != 0; }
    const char* resolve(const char* snapshot) const {
        if ((bits_ & in_memory) != 0) return reinterpret_cast<const char*>(bits_ & ~in_memory);
        return bits_ == 0 ? nullptr : snapshot + bits_;
    }

private:
    static constexpr std::uint64_t in_memory = std::uint64_t{1} << 63;
    explicit Reference(std::uint64_t bits) : bits_(bits) {}

    std::uint64_t bits_ = 0;
};

struct Record {
    Reference name;   // Ends in NUL, so that it can go straight to the kernel
    Reference edges;  // graph::Edge[edge_count]
    Reference value;  // A 64-bit size, then that many bytes; 8-aligned
    std::uint64_t stamp = 0;
    graph::Revision changed_at = graph::Revision::never;
    graph::Revision computed_at = graph::Revision::never;
    std::uint32_t edge_count = 0;
    std::uint16_t name_size = 0;
    std::uint8_t kind = 0;  // 0 for an id that is not in use
    std::uint8_t flags = 0;
};
static_assert(sizeof(Record) == 48);

// A record with its references resolved.
struct NodeView {
    const Record& record;
    const char* snapshot;

    std::string_view name() const { return {record.name.resolve(snapshot), record.name_size}; }
    graph::Edges edges() const {
        return {reinterpret_cast<const graph::Edge*>(record.edges.resolve(snapshot)), record.edge_count};
    }
    // Empty if the node has never succeeded.
    std::string_view value() const {
        const char* sized = record.value.resolve(snapshot);
        if (sized == nullptr) return {};
        return {sized + sizeof(std::uint64_t), load<std::uint64_t>(sized)};
    }
};

inline std::uint64_t key_hash(std::uint8_t kind, std::string_view name) {
    return quick_hash(name, kind);
}

// Indexes are open-addressed tables, a power of two in size and never full, of node ids plus one.
// Returns the slot that holds the node that `matches`, or else the empty slot where it belongs.
template <class Slot, class Matches>
Slot& probe(std::span<Slot> slots, std::uint64_t hash, Matches matches) {
    for (;; ++hash) {
        Slot& slot = slots[hash & (slots.size() - 1)];
        if (slot == 0 || matches(NodeId{slot - 1})) return slot;
    }
}

}  // namespace kiln::state
