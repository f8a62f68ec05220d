#include "processors/mesh/optimise.hpp"

#include <meshoptimizer.h>

#include <algorithm>
#include <cstddef>

namespace kiln::processors::mesh {
namespace {

using Indices = std::vector<std::uint32_t>;

constexpr std::uint32_t none = UINT32_MAX;

// A part with its vertices numbered from 0, since meshoptimizer's work grows with all that it is given.
struct Patch {
    Part* part = nullptr;
    Indices vertices;
    Indices indices;

    Indices finished(Indices triangles) const {
        meshopt_optimizeVertexCache(triangles.data(), triangles.data(), triangles.size(), vertices.size());
        for (std::uint32_t& index : triangles) index = vertices[index];
        return triangles;
    }
};

// Numbers vertices in the order of first use, and returns their old numbers. `scratch` is all `none`.
Indices renumber(std::span<std::uint32_t> indices, Indices& scratch) {
    Indices used;
    for (std::uint32_t& index : indices) {
        if (scratch[index] == none) {
            scratch[index] = static_cast<std::uint32_t>(used.size());
            used.push_back(index);
        }
        index = scratch[index];
    }
    for (const std::uint32_t index : used) scratch[index] = none;
    return used;
}

std::vector<Vertex> gathered(const std::vector<Vertex>& vertices, const Indices& chosen) {
    std::vector<Vertex> result;
    result.reserve(chosen.size());
    for (const std::uint32_t index : chosen) result.push_back(vertices[index]);
    return result;
}

float size_of(const std::vector<Vertex>& vertices) {
    return meshopt_simplifyScale(vertices[0].position.data(), vertices.size(), sizeof(Vertex));
}

// meshoptimizer takes any vertex that shares a position with another for a seam, even if nothing uses it.
Lod simplified(const std::vector<Vertex>& vertices, Lod lod, std::size_t target, float max_error,
               unsigned flags) {
    Indices scratch(vertices.size(), none);
    const Indices used = renumber(lod.indices, scratch);
    std::vector<Triple> positions;
    positions.reserve(used.size());
    for (const std::uint32_t index : used) positions.push_back(vertices[index].position);
    const float size = meshopt_simplifyScale(positions[0].data(), positions.size(), sizeof(Triple));
    float error = 0;
    Indices& indices = lod.indices;
    indices.resize(meshopt_simplify(
        indices.data(), indices.data(), indices.size(), positions[0].data(), positions.size(), sizeof(Triple),
        target, size > 0 ? std::max(max_error - lod.error, 0.0F) / size : 0, flags, &error));
    for (std::uint32_t& index : indices) index = used[index];
    lod.error += error * size;
    return lod;
}

// Each level is made from the one before, and its errors add up.
void add_lods(const Patch& patch, const std::vector<Vertex>& vertices, const LodOptions& options,
              float max_error, unsigned flags) {
    Lod last{patch.indices};
    while (patch.part->lods.size() < options.count) {
        const std::size_t before = last.indices.size();
        const auto target = std::max<std::size_t>(
            static_cast<std::size_t>(static_cast<double>(before) * options.ratio) / 3 * 3, 3);
        Lod next = simplified(vertices, last, target, max_error, flags);
        if (next.indices.size() > (before + target) / 2) {
            // Hard edges hold every vertex of a flat-shaded mesh in place, unless normals are overlooked.
            meshopt_generateShadowIndexBuffer(last.indices.data(), last.indices.data(), before,
                                              vertices.data(), vertices.size(), offsetof(Vertex, normal),
                                              sizeof(Vertex));
            Lod softer = simplified(vertices, std::move(last), target, max_error, flags);
            if (softer.indices.size() < next.indices.size()) next = std::move(softer);
        }
        // A level must be worth its memory.
        if (next.indices.empty() || next.indices.size() >= before - (before - target) / 4) return;
        patch.part->lods.push_back({patch.finished(next.indices), next.error});
        last = std::move(next);
    }
}

}  // namespace

void optimise(const sdk::Context& context, Geometry& geometry, const LodOptions& lods) {
    if (geometry.vertices.empty()) return;
    Indices scratch(geometry.vertices.size(), none);
    std::vector<Patch> patches;
    for (Part& part : geometry.parts) {
        if (part.corners != 3) continue;
        const std::span range = geometry.indices_of(part);
        Patch& patch = patches.emplace_back(Patch{.part = &part, .indices = {range.begin(), range.end()}});
        patch.vertices = renumber(patch.indices, scratch);
    }
    const float max_error = lods.error * size_of(geometry.vertices);
    // Parts that moved their common border would come apart.
    const unsigned flags = patches.size() > 1 ? meshopt_SimplifyLockBorder : 0;
    context.spread(2 * patches.size(), [&](std::size_t task) {
        const Patch& patch = patches[task / 2];
        if (task % 2 == 0)
            std::ranges::copy(patch.finished(patch.indices), &geometry.indices[patch.part->first_index]);
        else if (lods.count > 0)
            add_lods(patch, gathered(geometry.vertices, patch.vertices), lods, max_error, flags);
    });

    const Indices order = renumber(geometry.indices, scratch);
    geometry.vertices = gathered(geometry.vertices, order);
    for (std::uint32_t index = 0; index < order.size(); ++index) scratch[order[index]] = index;
    for (Part& part : geometry.parts) {
        for (Lod& lod : part.lods) {
            for (std::uint32_t& index : lod.indices) index = scratch[index];
        }
    }
}

}  // namespace kiln::processors::mesh
