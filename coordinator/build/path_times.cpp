#include "coordinator/build/path_times.hpp"

#include "coordinator/build/pass.hpp"

#include <algorithm>

namespace kiln::build {
namespace {

// The file is these, sorted. Ids do not last from one snapshot to the next, so it goes by names.
struct Entry {
    std::uint64_t name_hash = 0;
    std::uint64_t microseconds = 0;
};

// Calls `visit` for each node that had to be done before this one could be. Sources take no time.
template <class Visit>
void for_each_predecessor(const Pass& pass, NodeId node, Visit visit) {
    const Nodes& nodes = pass.nodes;
    for (const graph::Edge edge : dependencies_in(nodes.view(node).edges())) {
        if (nodes.kind(edge.node()) >= Kind::name) visit(edge.node());
    }
    // A runtime dependency is not known until its first emitter has run.
    const NodeId requester = pass.evaluator.is_done(node) ? pass.evaluator.requester(node) : graph::no_node;
    if (requester == graph::no_node || !nodes.has(requester, flag::action)) return;
    const graph::Edges links = links_in(nodes.view(requester).edges());
    const auto name_of = [&](graph::Edge link) { return nodes.text(link.node()); };
    if (std::ranges::binary_search(links, nodes.text(node), {}, name_of)) visit(requester);
}

}  // namespace

std::chrono::microseconds PathTimes::after(const Nodes& nodes, NodeId action) {
    std::call_once(loaded_, [this] {
        try {
            if (status_of(path_.c_str())) saved_ = Mapping(File::open(path_));
        } catch (const Error&) {
            saved_ = {};
        }
    });
    const std::span entries(reinterpret_cast<const Entry*>(saved_.data()),
                            saved_.bytes().size() / sizeof(Entry));
    const std::uint64_t hash = quick_hash(nodes.view(action).name());
    const auto entry = std::ranges::lower_bound(entries, hash, {}, &Entry::name_hash);
    constexpr std::uint64_t plausible = std::uint64_t{1} << 42;
    return std::chrono::microseconds(
        entry != entries.end() && entry->name_hash == hash ? entry->microseconds % plausible : 0);
}

void PathTimes::save(const Pass& pass) const {
    constexpr std::uint64_t worthwhile_microseconds_a_node = 50;
    const Nodes& nodes = pass.nodes;
    const std::uint32_t count = pass.workspace.store.size();
    if (work_ < count * worthwhile_microseconds_a_node) return;

    // From the ends of the graph backwards: a node is taken once all its successors have been.
    std::vector<std::uint32_t> successors(count);
    for (std::uint32_t index = 0; index < count; ++index) {
        if (nodes.kind(NodeId{index}) >= Kind::name)
            for_each_predecessor(pass, NodeId{index},
                                 [&](NodeId earlier) { ++successors[index_of(earlier)]; });
    }
    std::vector<NodeId> ready;
    for (std::uint32_t index = 0; index < count; ++index) {
        if (successors[index] == 0 && nodes.kind(NodeId{index}) >= Kind::name) ready.push_back(NodeId{index});
    }
    std::vector<std::uint64_t> after(count);
    std::vector<Entry> entries;
    while (!ready.empty()) {
        const NodeId node = ready.back();
        ready.pop_back();
        std::uint64_t remaining = after[index_of(node)];
        if (nodes.has(node, flag::action)) {
            if (remaining > 0) entries.push_back({quick_hash(nodes.view(node).name()), remaining});
            remaining += nodes.action(node)->microseconds();
        }
        for_each_predecessor(pass, node, [&](NodeId earlier) {
            after[index_of(earlier)] = std::max(after[index_of(earlier)], remaining);
            if (--successors[index_of(earlier)] == 0) ready.push_back(earlier);
        });
    }
    if (entries.empty()) return remove_file(path_);
    std::ranges::sort(entries, {}, &Entry::name_hash);
    replace_file(path_, [&](const File& file) {
        file.write({reinterpret_cast<const char*>(entries.data()), entries.size() * sizeof(Entry)});
    });
}

}  // namespace kiln::build
