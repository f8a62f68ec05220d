// Takes the places that particles start from out of cooked meshes.
#pragma once

#include "processors/particle/particle_generated.h"

#include <kiln/json.hpp>

#include <map>
#include <string>
#include <vector>

namespace kiln::processors::particle {

// Holds each mesh once, however many emitters use it.
class EmissionMeshes {
public:
    explicit EmissionMeshes(const sdk::Reader& context) : context_(context) {}

    // Returns the mesh's index. `model` is the reference to blame.
    std::uint32_t add(const std::string& name, const sdk::Json& model, bool with_surface);

    std::vector<flatbuffers::Offset<cooked::EmissionMesh>> write(
        flatbuffers::FlatBufferBuilder& builder) const;

private:
    struct Mesh {
        std::vector<cooked::ParticleVector> vertices;
        std::vector<cooked::EmissionTriangle> triangles;
        bool with_surface = false;
    };

    Mesh read(const std::string& name, const sdk::Json& model) const;

    const sdk::Reader& context_;
    std::map<std::string, std::uint32_t> indices_;
    std::vector<Mesh> meshes_;
};

}  // namespace kiln::processors::particle
