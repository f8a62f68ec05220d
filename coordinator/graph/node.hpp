// Nodes as the evaluator knows them: dense ids, edges, and what is remembered between builds.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace kiln::graph {

enum class NodeId : std::uint32_t {};

constexpr std::uint32_t max_nodes = (1U << 30) - 1;
constexpr NodeId no_node{max_nodes};

constexpr std::uint32_t index_of(NodeId node) {
    return static_cast<std::uint32_t>(node);
}

// Counts evaluations of the graph. Within one, a node has one value.
enum class Revision : std::uint32_t { never = 0 };

// A node's edges are its dependencies, in the rounds in which it found them, and then its links:
// nodes that its value names, but which it neither waits for nor changes with.
class Edge {
public:
    enum class Role : std::uint32_t { continues_round = 0, starts_round = 1, link = 2 };

    Edge(NodeId node, Role role) : bits_(index_of(node) | static_cast<std::uint32_t>(role) << 30) {}

    NodeId node() const { return NodeId{bits_ & max_nodes}; }
    Role role() const { return static_cast<Role>(bits_ >> 30); }
    bool operator==(const Edge&) const = default;

private:
    std::uint32_t bits_;
};

using Edges = std::span<const Edge>;

Edges dependencies_in(Edges edges);
Edges links_in(Edges edges);
// The round that `edges` starts with; empty if it starts with a link.
Edges first_round(Edges edges);

// A node's result. The evaluator only passes it on.
struct Value {
    std::string_view bytes;
    std::uint64_t stamp = 0;
    std::uint8_t flags = 0;
};

struct History {
    Revision computed_at = Revision::never;
    Edges edges;
};

// Where successful results are kept. Each node is used by one thread at a time until it is done.
class Memory {
public:
    virtual ~Memory() = default;

    virtual History history(NodeId node) const = 0;
    virtual Revision changed_at(NodeId node) const = 0;
    virtual void remember(NodeId node, Edges edges, const Value& value, bool changed) = 0;
};

}  // namespace kiln::graph
