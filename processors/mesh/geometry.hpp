// A model between import and output: one vertex list, and index ranges by material.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace kiln::processors::mesh {

// Only floats, so it has no padding and vertices can be compared as bytes.
struct Vertex {
    std::array<float, 3> position{};
    std::array<float, 3> normal{};
    std::array<std::array<float, 2>, 2> uvs{};
    std::array<float, 4> colour{1, 1, 1, 1};
};

struct Part {
    std::string material_name;  // Empty if there is none
    std::string material;       // The cooked name; empty if there is none
    unsigned corners = 3;       // Of each primitive: 1, 2 or 3
    std::size_t first_index = 0;
    std::size_t index_count = 0;
};

struct Geometry {
    std::vector<Vertex> vertices;
    std::vector<std::uint32_t> indices;
    std::vector<Part> parts;
    bool has_normals = true;
    std::array<bool, 2> has_uvs{};
    bool has_colours = false;
};

// Keeps the output within the 2 GiB that a FlatBuffer can hold, even if no vertex is shared.
inline constexpr std::size_t max_indices = 33'000'000;

}  // namespace kiln::processors::mesh
