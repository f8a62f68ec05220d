#include "processors/mesh/flatten.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <span>
#include <stdexcept>

namespace kiln::processors::mesh {
namespace {

// Directions are worked out in doubles, so that squaring a very small or large length is safe.
using Direction = aiVector3t<double>;
using Triple = std::array<float, 3>;

Direction widened(const Triple& vector) {
    return {vector[0], vector[1], vector[2]};
}

// Zero if the direction has no length.
Triple unit(const Direction& direction) {
    const double length = direction.Length();
    if (!std::isfinite(length) || length == 0) return {};
    const auto scaled = [&](double part) { return static_cast<float>(part / length); };
    return {scaled(direction.x), scaled(direction.y), scaled(direction.z)};
}

// One mesh under one node.
class Instance {
public:
    Instance(const aiMesh& mesh, const aiMatrix4x4& transform) : mesh_(mesh), transform_(transform) {
        const auto column = [&](unsigned index) {
            return Direction(transform[0][index], transform[1][index], transform[2][index]);
        };
        // The inverse transpose but for a factor, and defined even if the transform flattens the mesh.
        cofactors_ = {column(1) ^ column(2), column(2) ^ column(0), column(0) ^ column(1)};
        mirrored_ = column(0) * cofactors_[0] < 0;
    }

    const aiMesh& mesh() const { return mesh_; }

    void append(const aiFace& face, std::vector<Vertex>& out) const {
        for (const unsigned index : std::span(face.mIndices, face.mNumIndices)) out.push_back(vertex(index));
        const std::span corners = std::span(out).last(face.mNumIndices);
        if (corners.size() == 3) {
            if (mirrored_) std::swap(corners[1], corners[2]);
            fill_missing_normals(corners);
        }
        for (Vertex& corner : corners) {
            settle(corner.position, "position");
            settle(corner.normal, "normal");
            for (auto& uv : corner.uvs) settle(uv, "texture coordinate");
            settle(corner.colour, "colour");
        }
    }

private:
    Vertex vertex(unsigned index) const {
        if (index >= mesh_.mNumVertices || mesh_.mVertices == nullptr) {
            throw std::runtime_error("a face refers to a vertex that does not exist");
        }
        const aiVector3D position = transform_ * mesh_.mVertices[index];
        Vertex result{.position = {position.x, position.y, position.z}};
        if (mesh_.HasNormals()) {
            const Direction normal = mesh_.mNormals[index];
            const Direction turned =
                cofactors_[0] * normal.x + cofactors_[1] * normal.y + cofactors_[2] * normal.z;
            result.normal = unit(mirrored_ ? -turned : turned);
        }
        for (unsigned set = 0; set < result.uvs.size(); ++set) {
            if (!mesh_.HasTextureCoords(set)) continue;
            // assimp counts from the bottom of an image, and cooked textures start at the top.
            result.uvs[set] = {mesh_.mTextureCoords[set][index].x, 1 - mesh_.mTextureCoords[set][index].y};
        }
        if (mesh_.HasVertexColors(0)) {
            const aiColor4D& colour = mesh_.mColors[0][index];
            result.colour = {colour.r, colour.g, colour.b, colour.a};
        }
        return result;
    }

    static void fill_missing_normals(std::span<Vertex> triangle) {
        if (std::ranges::none_of(triangle, [](const Vertex& corner) { return corner.normal == Triple{}; }))
            return;
        const auto edge = [&](std::size_t to) {
            return widened(triangle[to].position) - widened(triangle[0].position);
        };
        const Triple flat = unit(edge(1) ^ edge(2));
        for (Vertex& corner : triangle) {
            if (corner.normal == Triple{}) corner.normal = flat == Triple{} ? Triple{0, 1, 0} : flat;
        }
    }

    // Also turns -0 into 0, so that equal vertices have equal bytes.
    void settle(std::span<float> values, std::string_view what) const {
        for (float& value : values) {
            if (!std::isfinite(value)) {
                throw std::runtime_error(
                    fmt::format("a {} in mesh '{}' is not a finite number", what, mesh_.mName.C_Str()));
            }
            value += 0.0F;
        }
    }

    const aiMesh& mesh_;
    aiMatrix4x4 transform_;
    std::array<Direction, 3> cofactors_;
    bool mirrored_ = false;
};

std::span<const aiFace> faces_of(const aiMesh& mesh) {
    return {mesh.mFaces, mesh.mNumFaces};
}

// Materials of one name become one cooked material. Nameless ones are told apart by index.
using MaterialKey = std::pair<std::string, unsigned>;

MaterialKey material_of(const aiScene& scene, const aiMesh& mesh) {
    if (mesh.mMaterialIndex >= scene.mNumMaterials)
        throw std::runtime_error("a mesh's material does not exist");
    const std::string name = scene.mMaterials[mesh.mMaterialIndex]->GetName().C_Str();
    return {name, name.empty() ? mesh.mMaterialIndex : 0};
}

struct Instances {
    std::map<MaterialKey, std::vector<Instance>> by_material;
    std::size_t corners = 0;
};

Instances find_instances(const aiScene& scene, const aiMatrix4x4& placement) {
    Instances found;
    std::vector<std::pair<const aiNode*, aiMatrix4x4>> queue{{scene.mRootNode, placement}};
    for (std::size_t next = 0; next < queue.size(); ++next) {
        const auto [node, above] = queue[next];
        if (node == nullptr) continue;
        const aiMatrix4x4 transform = above * node->mTransformation;
        for (const aiNode* child : std::span(node->mChildren, node->mNumChildren))
            queue.emplace_back(child, transform);
        for (const unsigned index : std::span(node->mMeshes, node->mNumMeshes)) {
            if (index >= scene.mNumMeshes) throw std::runtime_error("a node's mesh does not exist");
            const aiMesh& mesh = *scene.mMeshes[index];
            found.by_material[material_of(scene, mesh)].emplace_back(mesh, transform);
            for (const aiFace& face : faces_of(mesh)) found.corners += face.mNumIndices;
            if (found.corners > max_indices) {
                throw std::runtime_error(
                    fmt::format("the model has more than {} triangles", max_indices / 3));
            }
        }
    }
    return found;
}

void add_part(Geometry& geometry, const std::string& material, std::span<const Instance> instances,
              unsigned corners) {
    const std::size_t first = geometry.vertices.size();
    for (const Instance& instance : instances) {
        const aiMesh& mesh = instance.mesh();
        for (const aiFace& face : faces_of(mesh)) {
            if (face.mNumIndices == corners) instance.append(face, geometry.vertices);
        }
        for (unsigned set = 0; set < geometry.has_uvs.size(); ++set)
            geometry.has_uvs[set] |= mesh.HasTextureCoords(set);
        geometry.has_colours |= mesh.HasVertexColors(0);
    }
    const std::size_t count = geometry.vertices.size() - first;
    if (count == 0) return;
    geometry.parts.push_back(
        {.material_name = material, .corners = corners, .first_index = first, .index_count = count});
}

}  // namespace

Geometry flatten(const aiScene& scene, const aiMatrix4x4& placement) {
    const Instances found = find_instances(scene, placement);
    Geometry geometry;
    geometry.vertices.reserve(found.corners);
    for (const auto& [material, instances] : found.by_material) {
        for (const unsigned corners : {3U, 2U, 1U}) add_part(geometry, material.first, instances, corners);
    }
    return geometry;
}

}  // namespace kiln::processors::mesh
