#include "coordinator/state/journal.hpp"

namespace kiln::state {
namespace {

// Everything is padded to 8 bytes, so that edges and values can be used where they lie.
struct BatchHeader {
    std::uint64_t checksum;  // Of the rest of the header and the entries
    std::uint64_t size;      // Of the entries
    std::uint64_t revision;
};

enum class EntryType : std::uint8_t { definition, result, confirmation };

// A definition goes on with the name and a NUL. A result goes on with a ResultHeader, the edges, the
// value's size and the value.
struct EntryHeader {
    NodeId id;
    EntryType type;
    std::uint8_t kind_or_flags;
    std::uint16_t name_size;
};

struct ResultHeader {
    std::uint64_t stamp;
    graph::Revision changed_at;
    graph::Revision computed_at;
    std::uint64_t edge_count;
};

void replay(std::string_view entries, graph::Revision revision,
            const std::function<Record&(NodeId)>& record_for) {
    const auto take = [&](std::size_t size) {
        const char* start = entries.data();
        entries.remove_prefix(padded_to_word(size));
        return start;
    };
    while (!entries.empty()) {
        const auto entry = load<EntryHeader>(take(sizeof(EntryHeader)));
        Record& record = record_for(entry.id);
        if (entry.type == EntryType::definition) {
            record.kind = entry.kind_or_flags;
            record.name_size = entry.name_size;
            record.name = Reference::to(take(entry.name_size + std::size_t{1}));
        } else if (entry.type == EntryType::result) {
            const auto result = load<ResultHeader>(take(sizeof(ResultHeader)));
            record.flags = entry.kind_or_flags;
            record.stamp = result.stamp;
            record.changed_at = result.changed_at;
            record.computed_at = result.computed_at;
            record.edge_count = static_cast<std::uint32_t>(result.edge_count);
            record.edges = Reference::to(take(result.edge_count * sizeof(graph::Edge)));
            record.value = Reference::to(entries.data());
            take(load<std::uint64_t>(take(sizeof(std::uint64_t))));
        } else {
            record.computed_at = revision;
        }
    }
}

}  // namespace

Journal::Journal(std::string path, std::uint64_t snapshot_checksum,
                 const std::function<Record&(NodeId)>& record_for)
    : path_(std::move(path)), checksum_(snapshot_checksum) {
    if (status_of(path_.c_str())) replayed_ = Mapping(File::open(path_));
    for (std::string_view rest = replayed_.bytes(); rest.size() >= sizeof(BatchHeader);) {
        const auto header = load<BatchHeader>(rest.data());
        if (header.size > rest.size() - sizeof header) break;
        const std::string_view batch = rest.substr(0, sizeof header + header.size);
        if (quick_hash(batch.substr(sizeof header.checksum), checksum_) != header.checksum) break;
        checksum_ = header.checksum;
        last_revision_ = static_cast<graph::Revision>(header.revision);
        replay(batch.substr(sizeof header), last_revision_, record_for);
        size_ += batch.size();
        rest.remove_prefix(batch.size());
    }
}

void Journal::add_definition(NodeId id, NodeView node) {
    append(bytes_of(EntryHeader{id, EntryType::definition, node.record.kind, node.record.name_size}));
    append({node.name().data(), node.name().size() + 1});
}

void Journal::add_result(NodeId id, NodeView node) {
    const Record& record = node.record;
    append(bytes_of(EntryHeader{id, EntryType::result, record.flags, 0}));
    append(bytes_of(ResultHeader{record.stamp, record.changed_at, record.computed_at, record.edge_count}));
    append(bytes_in(node.edges()));
    append(bytes_of(std::uint64_t{node.value().size()}));
    append(node.value());
}

void Journal::add_confirmation(NodeId id) {
    append(bytes_of(EntryHeader{id, EntryType::confirmation, 0, 0}));
}

void Journal::write_batch(graph::Revision revision) {
    if (batch_.empty()) return;
    if (!file_) {
        file_ = File::append_to(path_);
        file_.truncate(size_);  // Drops what a crash left half written.
    }
    BatchHeader header{0, batch_.size() - sizeof header, static_cast<std::uint64_t>(revision)};
    batch_.replace(0, sizeof header, bytes_of(header));
    checksum_ = quick_hash(std::string_view(batch_).substr(sizeof header.checksum), checksum_);
    batch_.replace(0, sizeof checksum_, bytes_of(checksum_));
    file_.write(batch_);
    size_ += batch_.size();
    batch_.clear();
}

void Journal::append(std::string_view bytes) {
    if (batch_.empty()) batch_.resize(sizeof(BatchHeader));
    batch_ += bytes;
    batch_.resize(padded_to_word(batch_.size()));
}

}  // namespace kiln::state
