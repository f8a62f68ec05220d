#include "coordinator/state/snapshot.hpp"

#include "common/error.hpp"

#include <algorithm>
#include <vector>

namespace kiln::state {
namespace {

constexpr std::uint64_t magic = 0x74617473'6e6c696b;  // "kilnstat"

struct Header {
    std::uint64_t magic_number = magic;
    std::uint64_t version = format_version;
    std::uint64_t revision = 0;
    std::uint64_t record_count = 0;
    std::uint64_t index_size = 0;
    std::uint64_t values_offset = 0;
};

// The file ends with this checksum of all before it.
std::uint64_t checksum_of(const Mapping& mapping, std::size_t size, std::size_t cold_offset,
                          graph::TaskPool& pool) {
    constexpr std::size_t block_size = 1 << 20;
    std::vector<std::uint64_t> sums((size + block_size - 1) / block_size);
    pool.for_each(sums.size(), [&](std::size_t block) {
        const std::string_view bytes = mapping.bytes().substr(0, size).substr(block * block_size, block_size);
        sums[block] = quick_hash(bytes);
        if (block * block_size >= cold_offset) mapping.release(block * block_size, bytes.size());
    });
    return quick_hash(bytes_in(sums));
}

class BufferedWriter {
public:
    explicit BufferedWriter(const File& file) : file_(file) {}

    void write(std::string_view bytes) {
        buffer_ += bytes;
        size_ += bytes.size();
        if (buffer_.size() >= (1 << 20)) flush();
    }
    void pad() { write(std::string_view("\0\0\0\0\0\0\0", padded_to_word(size_) - size_)); }
    void flush() {
        file_.write(buffer_);
        buffer_.clear();
    }

private:
    const File& file_;
    std::string buffer_;
    std::size_t size_ = 0;
};

}  // namespace

std::optional<Snapshot> Snapshot::open(const std::string& path, graph::TaskPool& pool) {
    Snapshot snapshot;
    snapshot.mapping_ = Mapping(File::open(path));
    char* const base = snapshot.mapping_.data();
    if (snapshot.byte_size() < sizeof(Header) + sizeof(std::uint64_t)) return std::nullopt;
    const std::size_t size = snapshot.byte_size() - sizeof(std::uint64_t);
    const auto header = load<Header>(base);
    snapshot.checksum_ = checksum_of(snapshot.mapping_, size, header.values_offset, pool);
    if (header.magic_number != magic || snapshot.checksum_ != load<std::uint64_t>(base + size))
        return std::nullopt;
    if (header.version != format_version) {
        throw Error("{}: written by a newer Kiln (format {}); use that one, or run `kiln clean`", path,
                    header.version);
    }
    snapshot.revision_ = static_cast<graph::Revision>(header.revision);
    snapshot.records_ = {reinterpret_cast<Record*>(base + sizeof header), header.record_count};
    snapshot.index_ = {reinterpret_cast<const std::uint32_t*>(std::to_address(snapshot.records_.end())),
                       header.index_size};
    return snapshot;
}

void Snapshot::write(const std::string& path, std::span<const NodeId> nodes,
                     const std::function<NodeView(NodeId)>& view, graph::Revision revision,
                     graph::TaskPool& pool) {
    std::vector<NodeId> renumbered(nodes.empty() ? 0 : index_of(std::ranges::max(nodes)) + 1);
    std::vector<std::uint32_t> index(std::bit_ceil(nodes.size() + nodes.size() / 2 + 2));
    std::size_t names_size = 0;
    std::size_t edges_size = 0;
    for (std::uint32_t number = 0; number < nodes.size(); ++number) {
        const NodeView node = view(nodes[number]);
        renumbered[index_of(nodes[number])] = NodeId{number};
        probe(std::span(index), key_hash(node.record.kind, node.name()), [](NodeId) { return false; }) =
            number + 1;
        names_size += node.name().size() + 1;
        edges_size += node.edges().size_bytes();
    }

    std::size_t name_offset = sizeof(Header) + nodes.size() * sizeof(Record) + bytes_in(index).size();
    std::size_t edge_offset = padded_to_word(name_offset + names_size);
    std::size_t value_offset = padded_to_word(edge_offset + edges_size);
    const Header header{.revision = static_cast<std::uint64_t>(revision),
                        .record_count = nodes.size(),
                        .index_size = index.size(),
                        .values_offset = value_offset};
    const auto place = [](std::size_t& offset, std::size_t size) {
        return Reference::at_offset(std::exchange(offset, offset + size));
    };

    replace_file(path, [&](const File& file) {
        BufferedWriter out(file);
        out.write(bytes_of(header));
        for (const NodeId id : nodes) {
            const NodeView node = view(id);
            Record record = node.record;
            record.name = place(name_offset, node.name().size() + 1);
            record.edges = place(edge_offset, node.edges().size_bytes());
            if (record.value) record.value = place(value_offset, 8 + padded_to_word(node.value().size()));
            out.write(bytes_of(record));
        }
        out.write(bytes_in(index));
        for (const NodeId id : nodes) {
            const std::string_view name = view(id).name();
            out.write({name.data(), name.size() + 1});
        }
        out.pad();
        for (const NodeId id : nodes) {
            for (const graph::Edge edge : view(id).edges()) {
                out.write(bytes_of(graph::Edge(renumbered[index_of(edge.node())], edge.role())));
            }
        }
        out.pad();
        for (const NodeId id : nodes) {
            const NodeView node = view(id);
            if (!node.record.value) continue;
            out.write(bytes_of(std::uint64_t{node.value().size()}));
            out.write(node.value());
            out.pad();
        }
        out.flush();
        file.write(bytes_of(checksum_of(Mapping(file), value_offset, 0, pool)));
    });
}

}  // namespace kiln::state
