// An element a node, in segments that appear when first used. Elements never move, so the array grows
// while other threads use it.
#pragma once

#include "coordinator/graph/node.hpp"

#include <array>
#include <atomic>
#include <memory>

namespace kiln::graph {

template <class T>
class NodeArray {
public:
    NodeArray() = default;
    NodeArray(const NodeArray&) = delete;
    NodeArray& operator=(const NodeArray&) = delete;
    ~NodeArray() {
        for (const std::atomic<T*>& segment : *segments_) delete[] segment.load(std::memory_order_relaxed);
    }

    T& operator[](NodeId node) const {
        std::atomic<T*>& segment = (*segments_)[index_of(node) / segment_size];
        T* elements = segment.load(std::memory_order_acquire);
        if (elements == nullptr) [[unlikely]] {
            T* const fresh = new T[segment_size]();
            if (segment.compare_exchange_strong(elements, fresh)) return fresh[index_of(node) % segment_size];
            delete[] fresh;
        }
        return elements[index_of(node) % segment_size];
    }

private:
    static constexpr std::uint32_t segment_size = 1U << 15;
    using Segments = std::array<std::atomic<T*>, max_nodes / segment_size + 1>;

    std::unique_ptr<Segments> segments_ = std::make_unique<Segments>();
};

}  // namespace kiln::graph
