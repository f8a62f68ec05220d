// The bulk of the state: a file that is mapped and used in place, with nothing to parse.
//
//   header | records | index | names | edges | values
//
// A no-op reads the records, names and edges in order, and leaves the values alone. The file is
// written whole and renamed into place, and never modified.
#pragma once

#include "common/file.hpp"
#include "coordinator/graph/task_pool.hpp"
#include "coordinator/state/record.hpp"

#include <functional>
#include <optional>

namespace kiln::state {

class Snapshot {
public:
    // An empty one.
    Snapshot() = default;
    // Nothing if the file is damaged. Throws an Error if it is of another version.
    static std::optional<Snapshot> open(const std::string& path, graph::TaskPool& pool);

    // Writes the nodes numbered anew in this order. Every edge must lead to one of them.
    static void write(const std::string& path, std::span<const NodeId> nodes,
                      const std::function<NodeView(NodeId)>& view, graph::Revision revision,
                      graph::TaskPool& pool);

    const char* base() const { return mapping_.data(); }
    std::size_t byte_size() const { return mapping_.bytes().size(); }
    // Changes to these stay in this process.
    std::span<Record> records() const { return records_; }
    std::span<const std::uint32_t> index() const { return index_; }
    graph::Revision revision() const { return revision_; }
    // Ties a journal to this snapshot.
    std::uint64_t checksum() const { return checksum_; }

private:
    Mapping mapping_;
    std::span<Record> records_;
    std::span<const std::uint32_t> index_;
    graph::Revision revision_ = graph::Revision::never;
    std::uint64_t checksum_ = format_version;
};

}  // namespace kiln::state
