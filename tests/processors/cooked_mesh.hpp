// Cooks a model, and reads the result back in terms that are easy to compare.
#pragma once

#include "processors/mesh/mesh_generated.h"
#include "tests/processors/host.hpp"

#include <array>

namespace kiln::tests {

using Triple = std::array<float, 3>;
using Triples = std::vector<Triple>;
using Names = std::vector<std::string>;

inline Triple triple(const cooked::Vec3& vector) {
    return {vector.x(), vector.y(), vector.z()};
}

Result cook_mesh(const std::string& input, const Files& files, const Settings& settings = {});
// As "art/a.obj".
Result cook_obj(const std::string& text, const Settings& settings = {});

class CookedMesh {
public:
    // Fails the test unless the result is a valid mesh.
    explicit CookedMesh(const Result& result);

    const cooked::Mesh* operator->() const { return cooked::GetMesh(bytes_.data()); }

    // One element an index.
    std::vector<std::uint32_t> indices() const;
    Triples positions() const { return by_index(*(*this)->positions()); }
    Triples normals() const { return by_index(*(*this)->normals()); }

    // Each as "material name:topology:index count".
    Names parts() const;

private:
    Triples by_index(const flatbuffers::Vector<const cooked::Vec3*>& stream) const;

    std::string bytes_;
};

}  // namespace kiln::tests
