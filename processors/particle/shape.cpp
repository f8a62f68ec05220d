#include "processors/particle/shape.hpp"

#include "processors/mesh/mesh_generated.h"

#include <fmt/core.h>

#include <array>
#include <cmath>

namespace kiln::processors::particle {
namespace {

using Vertices = std::vector<cooked::ParticleVector>;

double doubled_area(const Vertices& vertices, const cooked::EmissionTriangle& triangle) {
    const auto side = [&](std::uint32_t corner) {
        const cooked::ParticleVector &from = vertices.at(triangle.a()), &to = vertices.at(corner);
        return std::array{double{to.x()} - from.x(), double{to.y()} - from.y(), double{to.z()} - from.z()};
    };
    const auto u = side(triangle.b()), v = side(triangle.c());
    const double x = u[1] * v[2] - u[2] * v[1], y = u[2] * v[0] - u[0] * v[2], z = u[0] * v[1] - u[1] * v[0];
    return std::sqrt(x * x + y * y + z * z);
}

// Throws std::out_of_range if the mesh is damaged.
std::vector<cooked::EmissionTriangle> surface_of(const cooked::Mesh& mesh, const Vertices& vertices) {
    std::vector<std::uint32_t> indices;
    if (const auto* narrow = mesh.indices16()) indices.assign(narrow->begin(), narrow->end());
    if (const auto* wide = mesh.indices32()) indices.assign(wide->begin(), wide->end());

    std::vector<cooked::EmissionTriangle> triangles;
    std::vector<double> sums;
    double total = 0;
    for (const cooked::Part* part : *mesh.parts()) {
        if (part->topology() != cooked::Topology::Triangles) continue;
        for (std::size_t done = 0; done < part->index_count(); done += 3) {
            const std::size_t first = part->first_index() + done;
            const cooked::EmissionTriangle triangle(indices.at(first), indices.at(first + 1),
                                                    indices.at(first + 2), 0);
            if (const double area = doubled_area(vertices, triangle); area > 0) {
                triangles.push_back(triangle);
                sums.push_back(total += area);
            }
        }
    }
    for (std::size_t i = 0; i < triangles.size(); ++i)
        triangles[i] = {triangles[i].a(), triangles[i].b(), triangles[i].c(),
                        static_cast<float>(sums[i] / total)};
    return triangles;
}

}  // namespace

EmissionMeshes::Mesh EmissionMeshes::read(const std::string& name, const sdk::Json& model) const {
    const std::string bytes = context_.read(name, model.where());
    const auto refuse = [&](std::string_view fault) {
        model.fail(fmt::format("names '{}', which {}", name, fault));
    };
    flatbuffers::Verifier verifier(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
    if (!cooked::VerifyMeshBuffer(verifier)) refuse("is not a cooked mesh");
    const cooked::Mesh& source = *cooked::GetMesh(bytes.data());
    if (source.version() != static_cast<std::uint32_t>(cooked::MeshVersion::Current))
        refuse("was cooked in another version of the format");
    if (flatbuffers::VectorLength(source.positions()) == 0)
        refuse("has no plain positions: cook it with positions_only = true");

    Mesh mesh;
    for (const cooked::Vec3* position : *source.positions())
        mesh.vertices.emplace_back(position->x(), position->y(), position->z());
    try {
        mesh.triangles = surface_of(source, mesh.vertices);
    } catch (const std::out_of_range&) {
        refuse("is damaged");
    }
    return mesh;
}

std::uint32_t EmissionMeshes::add(const std::string& name, const sdk::Json& model, bool with_surface) {
    if (!indices_.contains(name)) {
        meshes_.push_back(read(name, model));
        indices_.emplace(name, meshes_.size() - 1);
    }
    Mesh& mesh = meshes_[indices_.at(name)];
    if (with_surface && mesh.triangles.empty()) model.fail(R"(has no surface: set "shape" to "vertices")");
    mesh.with_surface |= with_surface;
    return indices_.at(name);
}

std::vector<flatbuffers::Offset<cooked::EmissionMesh>> EmissionMeshes::write(
    flatbuffers::FlatBufferBuilder& builder) const {
    const std::vector<cooked::EmissionTriangle> none;
    std::vector<flatbuffers::Offset<cooked::EmissionMesh>> written;
    written.reserve(meshes_.size());
    for (const Mesh& mesh : meshes_)
        written.push_back(cooked::CreateEmissionMeshDirect(builder, &mesh.vertices,
                                                           mesh.with_surface ? &mesh.triangles : &none));
    return written;
}

}  // namespace kiln::processors::particle
