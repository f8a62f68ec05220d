// What has changed since the snapshot, as an append-only file of checksummed batches.
//
// Invariants:
// - A batch's checksum is seeded with the one before it, and the first with the snapshot's. So what is
//   read back is a prefix of what was written, and a journal of another snapshot reads as empty.
// - A node is written after the nodes it depends on, so every prefix is a state that was once true.
#pragma once

#include "common/file.hpp"
#include "coordinator/state/record.hpp"

#include <functional>

namespace kiln::state {

class Journal {
public:
    // Replays the file, if there is one, into the records. They then refer into this object's memory.
    Journal(std::string path, std::uint64_t snapshot_checksum,
            const std::function<Record&(NodeId)>& record_for);

    graph::Revision last_revision() const { return last_revision_; }
    std::size_t byte_size() const { return size_; }

    // Gives an id its kind and name. Must come before any other mention of the id.
    void add_definition(NodeId id, NodeView node);
    void add_result(NodeId id, NodeView node);
    // The node was computed again, and nothing about it changed.
    void add_confirmation(NodeId id);

    std::size_t batch_size() const { return batch_.size(); }
    void write_batch(graph::Revision revision);

private:
    void append(std::string_view bytes);

    std::string path_;
    Mapping replayed_;
    File file_;  // Opened by the first write: a no-op writes nothing
    std::size_t size_ = 0;
    std::uint64_t checksum_;
    graph::Revision last_revision_ = graph::Revision::never;
    std::string batch_;
};

}  // namespace kiln::state
