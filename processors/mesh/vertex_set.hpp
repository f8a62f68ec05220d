// Adds vertices to a list, each only once.
#pragma once

#include "processors/mesh/geometry.hpp"

#include <boost/unordered/unordered_flat_set.hpp>

namespace kiln::processors::mesh {

class VertexSet {
public:
    explicit VertexSet(std::vector<Vertex>& vertices)
        : vertices_(vertices), known_(0, Bytes{&vertices}, Bytes{&vertices}) {}

    std::uint32_t add(const Vertex& vertex) {
        vertices_.push_back(vertex);
        const auto [index, is_new] = known_.insert(static_cast<std::uint32_t>(vertices_.size() - 1));
        if (!is_new) vertices_.pop_back();
        return *index;
    }

private:
    // Hashes and compares the vertices that indices stand for.
    struct Bytes {
        const std::vector<Vertex>* vertices;

        std::string_view of(std::uint32_t index) const {
            return {reinterpret_cast<const char*>(&(*vertices)[index]), sizeof(Vertex)};
        }
        std::size_t operator()(std::uint32_t index) const { return std::hash<std::string_view>()(of(index)); }
        bool operator()(std::uint32_t first, std::uint32_t second) const { return of(first) == of(second); }
    };

    std::vector<Vertex>& vertices_;
    boost::unordered_flat_set<std::uint32_t, Bytes, Bytes> known_;
};

}  // namespace kiln::processors::mesh
