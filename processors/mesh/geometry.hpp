// A model between import and output: one vertex list, and index ranges by material.
#pragma once

#include "processors/mesh/import/pose.hpp"

#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace kiln::processors::mesh {

using Triple = std::array<float, 3>;

// It has no padding, so vertices can be compared as bytes.
struct Vertex {
    Triple position{};
    std::array<std::array<float, 2>, 2> uvs{};
    std::array<float, 4> colour{1, 1, 1, 1};
    std::array<float, 4> weights{};
    std::array<std::uint16_t, 4> joints{};
    Triple normal{};
    std::array<float, 4> tangent{};  // All zero until it is known
};

struct Lod {
    std::vector<std::uint32_t> indices;
    float error = 0;
};

struct Part {
    std::string material_name;  // Empty if there is none
    std::string material;       // The cooked name; empty if there is none
    unsigned corners = 3;       // Of each primitive: 1, 2 or 3
    std::size_t first_index = 0;
    std::size_t index_count = 0;
    std::vector<Lod> lods;
};

struct Geometry {
    std::vector<Vertex> vertices;
    std::vector<std::uint32_t> indices;
    std::vector<Part> parts;
    bool has_normals = true;
    std::array<bool, 2> has_uvs{};
    bool has_colours = false;
    bool has_tangents = false;

    std::vector<model::Matrix> inverse_binds;  // Empty unless vertices have joints and weights
    std::string skeleton;
    std::vector<std::string> clips;

    std::span<const std::uint32_t> indices_of(const Part& part) const {
        return std::span(indices).subspan(part.first_index, part.index_count);
    }
};

// Directions are worked out in doubles, so that squaring a very small or large length is safe.
inline model::Vector widened(const Triple& vector) {
    return {vector[0], vector[1], vector[2]};
}

// Zero if the direction has no length. Never -0, so that equal vertices have equal bytes.
inline Triple unit(const model::Vector& direction) {
    const double length = direction.Length();
    if (!std::isfinite(length) || length == 0) return {};
    const auto scaled = [&](double part) { return static_cast<float>(part / length) + 0.0F; };
    return {scaled(direction.x), scaled(direction.y), scaled(direction.z)};
}

inline constexpr std::size_t max_triangles = 11'000'000;

}  // namespace kiln::processors::mesh
