#include "tests/processors/cooked_mesh.hpp"

#include <doctest/doctest.h>

namespace kiln::tests {

Result cook_mesh(const std::string& input, const Files& files, const Settings& settings) {
    return run({"mesh", input, "a.mesh", files, settings});
}

Result cook_obj(const std::string& text, const Settings& settings) {
    return cook_mesh("art/a.obj", {{"art/a.obj", text}}, settings);
}

CookedMesh::CookedMesh(const Result& result) : bytes_(result.output) {
    REQUIRE_MESSAGE(result.ok, result.errors);
    flatbuffers::Verifier verifier(reinterpret_cast<const std::uint8_t*>(bytes_.data()), bytes_.size());
    REQUIRE(cooked::VerifyMeshBuffer(verifier));
}

std::vector<std::uint32_t> CookedMesh::indices() const {
    if (const auto* narrow = (*this)->indices16()) return {narrow->begin(), narrow->end()};
    return {(*this)->indices32()->begin(), (*this)->indices32()->end()};
}

Triples CookedMesh::by_index(const flatbuffers::Vector<const cooked::Vec3*>& stream) const {
    Triples values;
    for (const std::uint32_t index : indices()) values.push_back(triple(*stream.Get(index)));
    return values;
}

Names CookedMesh::parts() const {
    Names parts;
    std::uint32_t next_index = 0;
    for (const cooked::Part* part : *(*this)->parts()) {
        CHECK(part->first_index() == next_index);
        next_index += part->index_count();
        parts.push_back(flatbuffers::GetString(part->material_name()) + ":" +
                        cooked::EnumNameTopology(part->topology()) + ":" +
                        std::to_string(part->index_count()));
    }
    return parts;
}

}  // namespace kiln::tests
