#include "tests/processors/cooked_mesh.hpp"

#include <doctest/doctest.h>

namespace kiln::tests {
namespace {

const std::string corners = "v 0 0 0\nv 6 0 0\nv 6 8 0\nv 0 8 0\n";

Names materials_of(const std::string& name, const Settings& settings = {}) {
    return cook_obj(corners + "usemtl " + name + "\nf 1 2 3\n", settings).runtime_dependencies;
}

}  // namespace

TEST_CASE("mesh asks to be isolated") {
    CHECK(is_isolated("mesh"));
    CHECK_FALSE(is_isolated("texture"));
}

TEST_CASE("mesh triangulates, shares vertices and finds bounds") {
    const CookedMesh mesh(cook_obj(corners + "f 1 2 3 4\n", {{"scale", 2.0}}));
    CHECK(mesh->version() == 1);
    CHECK(mesh.parts() == Names{":Triangles:6"});
    CHECK(mesh->positions()->size() == 4);
    CHECK(mesh.normals() == Triples(6, {0, 0, 1}));
    CHECK(triple(mesh->bounds()->lower()) == Triple{0, 0, 0});
    CHECK(triple(mesh->bounds()->upper()) == Triple{12, 16, 0});
    CHECK(triple(mesh->bounds()->centre()) == Triple{6, 8, 0});
    CHECK(mesh->bounds()->radius() == 10);
    CHECK(mesh->uv0() == nullptr);
    CHECK(mesh->colours() == nullptr);
}

TEST_CASE("mesh makes a part for each material and topology") {
    const Result result =
        cook_obj(corners + "f 1 2 3\nusemtl wood\nf 1 2 3\ng other\nusemtl iron\nf 1 3 4\n" +
                 "usemtl wood\nf 2 3 4\nl 1 2 3\np 4\nusemtl unused\n");
    const CookedMesh mesh(result);
    CHECK(mesh.parts() ==
          Names{":Triangles:3", "iron:Triangles:3", "wood:Triangles:6", "wood:Lines:4", "wood:Points:1"});
    CHECK(mesh->parts()->Get(0)->material() == nullptr);
    CHECK(mesh->parts()->Get(1)->material()->str() == "art/iron.mat");
    CHECK(mesh.positions().back() == Triple{0, 8, 0});
    CHECK(result.runtime_dependencies == Names{"art/iron.mat", "art/wood.mat"});
}

TEST_CASE("mesh names materials by its settings") {
    CHECK(materials_of("old oak.001") == Names{"art/old oak.001.mat"});
    CHECK(materials_of("rig:skin?") == Names{"art/rig_skin_.mat"});
    CHECK(materials_of("\\metal\\tin") == Names{"art/metal/tin.mat"});
    CHECK(materials_of("(null)").empty());
    CHECK(materials_of("oak", {{"material_folder", ""}}) == Names{"art/oak.mat"});
    CHECK(materials_of("/oak", {{"material_folder", "/"}}) == Names{"oak.mat"});
    CHECK(materials_of("oak", {{"material_folder", "../looks"}, {"material_extension", ".m"}}) ==
          Names{"looks/oak.m"});
    CHECK(cook_obj(corners + "usemtl ../../oak\nf 1 2 3\n").errors.ends_with("leaves the project\n"));

    const Result result = cook_obj(corners + "usemtl oak\nf 1 2 3\n", {{"emit_materials", false}});
    CHECK(result.runtime_dependencies.empty());
    CHECK(CookedMesh(result).parts() == Names{"oak:Triangles:3"});
}

TEST_CASE("mesh widens its indices past 65,535 vertices") {
    std::string text;
    for (int x = 0; x < 65535; ++x) text += "v " + std::to_string(x) + " 0 0\n";
    CHECK(CookedMesh(cook_obj(text))->indices32() == nullptr);
    const CookedMesh wide(cook_obj(text + "v 1 2 3\n"));
    CHECK(wide->indices16() == nullptr);
    CHECK(wide.positions().back() == Triple{1, 2, 3});
}

TEST_CASE("mesh refuses other file types") {
    CHECK(cook_mesh("a.stl", {{"a.stl", "solid"}}).errors ==
          "a.stl: a model's name must end in .obj, .gltf, .glb or .fbx\n");
}

}  // namespace kiln::tests
