#include "processors/mesh/flatten.hpp"

#include "processors/mesh/vertex_set.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace kiln::processors::mesh {
namespace {

using model::Matrix;
using model::Vector;
using skeleton::Binding;

std::span<const aiFace> faces_of(const aiMesh& mesh) {
    return {mesh.mFaces, mesh.mNumFaces};
}

class Placement {
public:
    explicit Placement(const Matrix& matrix) : matrix_(matrix) {
        const auto column = [&](unsigned index) { return model::column(matrix, index); };
        // The inverse transpose but for a factor, and defined even if the transform flattens the mesh.
        cofactors_ = {column(1) ^ column(2), column(2) ^ column(0), column(0) ^ column(1)};
        mirrored_ = column(0) * cofactors_[0] < 0;
    }

    bool is_mirrored() const { return mirrored_; }
    Vector direction(const Vector& vector) const { return aiMatrix3x3t<double>(matrix_) * vector; }

    Triple position(const Vector& vector) const {
        const aiVector3D placed = matrix_ * vector;
        return {placed.x, placed.y, placed.z};
    }

    Triple normal(const Vector& vector) const {
        const Vector turned = cofactors_[0] * vector.x + cofactors_[1] * vector.y + cofactors_[2] * vector.z;
        return unit(mirrored_ ? -turned : turned);
    }

private:
    Matrix matrix_;
    std::array<Vector, 3> cofactors_;
    bool mirrored_ = false;
};

// The four heaviest of a vertex's bones.
struct Influences {
    std::array<std::pair<float, const skeleton::Bone*>, 4> heaviest{};
    float total = 0;

    void add(float weight, const skeleton::Bone& bone) {
        total += weight;
        std::pair next(weight, &bone);
        for (auto& place : heaviest) {
            if (next.first > place.first) std::swap(next, place);
        }
    }

    float kept() const {
        return heaviest[0].first + heaviest[1].first + heaviest[2].first + heaviest[3].first;
    }
};

// Adds one mesh under one node to the geometry.
class Instance {
public:
    Instance(const sdk::Context& context, const Binding& binding, const FlattenOptions& options,
             VertexSet& vertices)
        : context_(context),
          binding_(binding),
          mesh_(*binding.mesh),
          options_(options),
          vertices_(vertices),
          placement_(binding.placement),
          added_(mesh_.mNumVertices, none) {
        if (!binding.bones.empty()) gather_influences();
        if (mesh_.mNumAnimMeshes > 0)
            context_.warn(
                fmt::format("mesh '{}' has morph targets, which are left out", mesh_.mName.C_Str()));
    }

    void append(const aiFace& face, std::vector<std::uint32_t>& indices) {
        std::array<unsigned, 3> sources{};
        std::copy_n(face.mIndices, face.mNumIndices, sources.begin());
        const std::span corners = std::span(sources).first(face.mNumIndices);
        if (corners.size() == 3 && placement_.is_mirrored()) std::swap(sources[1], sources[2]);
        if (mesh_.mVertices == nullptr || std::ranges::max(sources) >= mesh_.mNumVertices)
            context_.fail("a face refers to a vertex that does not exist");
        std::optional<Triple> flat;
        for (const unsigned index : corners) {
            if (added_[index] != none) {
                indices.push_back(added_[index]);
                continue;
            }
            Vertex corner = vertex(index);
            const bool takes_face_normal = corners.size() == 3 && corner.normal == Triple{};
            if (takes_face_normal) corner.normal = flat ? *flat : flat.emplace(normal_of(sources));
            indices.push_back(vertices_.add(corner));
            if (!takes_face_normal) added_[index] = indices.back();
        }
    }

private:
    static constexpr std::uint32_t none = UINT32_MAX;

    void gather_influences() {
        influences_.resize(mesh_.mNumVertices);
        for (const skeleton::Bone& bone : binding_.bones) {
            for (const aiVertexWeight& weight :
                 std::span(bone.weights->mWeights, bone.weights->mNumWeights)) {
                if (weight.mVertexId >= influences_.size())
                    context_.fail("a skin refers to a vertex that does not exist");
                if (weight.mWeight > 0) influences_[weight.mVertexId].add(weight.mWeight, bone);
            }
        }
        const auto loses_much = [](const Influences& vertex) { return vertex.kept() < 0.9F * vertex.total; };
        if (options_.skinning && std::ranges::any_of(influences_, loses_much))
            context_.warn(fmt::format(
                "mesh '{}' loses over a tenth of a vertex's weight, since only four joints are kept",
                mesh_.mName.C_Str()));
        if (binding_.is_reposed)
            context_.warn(
                fmt::format("mesh '{}' was bound in another pose than the rest, and is moved to theirs",
                            mesh_.mName.C_Str()));
    }

    // Returns what places the vertex.
    Placement set_weights(unsigned index, Vertex& vertex) const {
        vertex.joints[0] = binding_.joint;
        vertex.weights[0] = 1;
        if (influences_.empty() || influences_[index].total == 0) return placement_;
        Matrix blended = Matrix() * 0.0;
        for (std::size_t i = 0; i < vertex.joints.size(); ++i) {
            const auto [weight, bone] = influences_[index].heaviest[i];
            if (bone == nullptr) break;
            vertex.joints[i] = bone->joint;
            vertex.weights[i] = weight / influences_[index].kept();
            if (binding_.is_reposed) blended = blended + bone->placement * double{vertex.weights[i]};
        }
        return binding_.is_reposed ? Placement(blended) : placement_;
    }

    Vertex vertex(unsigned index) const {
        Vertex result;
        const Placement placement = set_weights(index, result);
        if (!options_.skinning) result = {};
        result.position = placement.position(mesh_.mVertices[index]);
        if (mesh_.HasNormals()) result.normal = placement.normal(mesh_.mNormals[index]);
        if (options_.tangents && mesh_.HasTangentsAndBitangents() && result.normal != Triple{}) {
            const Vector normal = widened(result.normal);
            const Vector given = placement.direction(mesh_.mTangents[index]);
            const Triple tangent = unit(given - normal * (normal * given));
            const bool is_flipped = (normal ^ given) * placement.direction(mesh_.mBitangents[index]) < 0;
            if (tangent != Triple{})
                result.tangent = {tangent[0], tangent[1], tangent[2], is_flipped ? -1.0F : 1.0F};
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
        settle(result.position, "position");
        for (auto& uv : result.uvs) settle(uv, "texture coordinate");
        settle(result.colour, "colour");
        settle(result.weights, "weight");
        return result;
    }

    Triple normal_of(const std::array<unsigned, 3>& triangle) const {
        const Vector first = widened(vertex(triangle[0]).position);
        const auto edge = [&](std::size_t to) { return widened(vertex(triangle[to]).position) - first; };
        const Triple normal = unit(edge(1) ^ edge(2));
        return normal == Triple{} ? Triple{0, 1, 0} : normal;
    }

    // Also turns -0 into 0, so that equal vertices have equal bytes.
    void settle(std::span<float> values, std::string_view what) const {
        for (float& value : values) {
            if (!std::isfinite(value))
                context_.fail(
                    fmt::format("a {} in mesh '{}' is not a finite number", what, mesh_.mName.C_Str()));
            value += 0.0F;
        }
    }

    const sdk::Context& context_;
    const Binding& binding_;
    const aiMesh& mesh_;
    const FlattenOptions& options_;
    VertexSet& vertices_;
    Placement placement_;
    // By the mesh's vertex
    std::vector<std::uint32_t> added_;
    std::vector<Influences> influences_;
};

// Materials of one name become one cooked material. Nameless ones are told apart by index. The last number
// is three less the corners of a primitive, so that triangles come first.
using PartKey = std::tuple<std::string, unsigned, unsigned>;

}  // namespace

Geometry flatten(const sdk::Context& context, const model::Model& model, const skeleton::Rig& rig,
                 const FlattenOptions& options) {
    std::map<PartKey, std::vector<const Binding*>> parts;
    std::map<const aiMesh*, std::array<std::size_t, 4>> counts;  // Of primitives, by their corners
    std::array<std::size_t, 4> totals{};
    std::size_t expected_vertices = 0;
    for (const Binding& binding : rig.bindings) {
        const aiMesh& mesh = *binding.mesh;
        if (mesh.mMaterialIndex >= model.material_names.size())
            context.fail("a mesh's material does not exist");
        const auto [count, is_new] = counts.try_emplace(&mesh);
        for (const aiFace& face : is_new ? faces_of(mesh) : std::span<const aiFace>()) {
            if (face.mNumIndices <= 3) ++count->second[face.mNumIndices];
        }
        const std::string& name = model.material_names[mesh.mMaterialIndex];
        for (const unsigned corners : {1U, 2U, 3U}) {
            if (count->second[corners] > 0)
                parts[{name, name.empty() ? mesh.mMaterialIndex : 0, 3 - corners}].push_back(&binding);
            totals[corners] += count->second[corners];
        }
        expected_vertices += mesh.mNumVertices;
    }
    if (totals[3] > options.triangle_limit)
        context.fail(fmt::format("the model has {} triangles, and triangle_limit is {}", totals[3],
                                 options.triangle_limit));
    if (totals[1] + totals[2] > max_triangles)
        context.fail(fmt::format("the model has more than {} lines and points", max_triangles));

    Geometry geometry;
    geometry.indices.reserve(totals[1] + 2 * totals[2] + 3 * totals[3]);
    geometry.vertices.reserve(std::min(expected_vertices, geometry.indices.capacity()));
    VertexSet vertices(geometry.vertices);
    for (const auto& [key, bindings] : parts) {
        Part part{.material_name = std::get<0>(key),
                  .corners = 3 - std::get<2>(key),
                  .first_index = geometry.indices.size()};
        for (const Binding* binding : bindings) {
            const aiMesh& mesh = *binding->mesh;
            Instance instance(context, *binding, options, vertices);
            for (const aiFace& face : faces_of(mesh)) {
                if (face.mNumIndices == part.corners) instance.append(face, geometry.indices);
            }
            for (unsigned set = 0; set < geometry.has_uvs.size(); ++set)
                geometry.has_uvs[set] |= mesh.HasTextureCoords(set);
            geometry.has_colours |= mesh.HasVertexColors(0);
        }
        part.index_count = geometry.indices.size() - part.first_index;
        geometry.parts.push_back(std::move(part));
    }
    return geometry;
}

}  // namespace kiln::processors::mesh
