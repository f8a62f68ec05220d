#include "tests/processors/cooked_mesh.hpp"

#include <doctest/doctest.h>

namespace kiln::tests {
namespace {

const std::string triangle = R"(mtllib looks/my wood.mtl
v 0 0 0
v 0.5 0 0
v 0 100 0
vt 0.25 0.25
vn 0 2 0
usemtl oak
f 1/1/1 2/1/1 3/1/1
)";
const std::string library = "newmtl oak\nKd 1 1 1\nmap_Kd oak.png\nnewmtl ash\n";

Result cook(const std::string& obj, const std::string& mtl = library, const std::string& name = "art/a.obj") {
    return cook_mesh(name, {{name, obj}, {"art/looks/my wood.mtl", mtl}});
}

}  // namespace

TEST_CASE("OBJ attributes arrive, and the MTL file is a dependency") {
    const Result result = cook(triangle);
    const CookedMesh mesh(result);
    CHECK(mesh.positions() == Triples{{0, 0, 0}, {0.5F, 0, 0}, {0, 100, 0}});
    CHECK(mesh.normals() == Triples(3, {0, 1, 0}));
    CHECK(mesh->uv0()->Get(0)->x() == 0.25F);
    CHECK(mesh->uv0()->Get(0)->y() == 0.75F);
    CHECK(result.warnings == "");
    CHECK(result.asked == std::set<std::string>{"art/a.obj", "art/looks/my wood.mtl"});
}

TEST_CASE("OBJ corners may leave out attributes") {
    CHECK(CookedMesh(cook(replaced(triangle, "1/1/1 2/1/1 3/1/1", "1//1 2//1 3//1"))).normals() ==
          Triples(3, {0, 1, 0}));
    CHECK(CookedMesh(cook(replaced(triangle, "vt 0.25 0.25", ""))).normals() == Triples(3, {0, 1, 0}));
    CHECK(CookedMesh(cook(replaced(triangle, "vn 0 2 0", "vn nan -nan nan"))).normals() ==
          Triples(3, {0, 0, 1}));
    CHECK(CookedMesh(cook_obj("v 0 0 0 1 0.5 0\nv 1 0 0 0 0 0\nl 1 2"))->colours()->Get(0)->g() == 0.5F);
}

TEST_CASE("OBJ gives the same bytes however it is written") {
    const std::string untidy =
        "# C:\\art\\\nmtllib looks\\my wood.mtl\n  v -0 0 0 # origin\nv\t.5 0 0 1\n"
        "v 0 \\\n +1e2 0\nvt 0.250 0.25 0\nvn 0 2 0\n\ns off\nusemtl oak \nf -3/1/1 02/1/1 3/-1/1 # x";
    const std::string expected = cook(triangle).output;
    for (const Result& result : {cook(untidy), cook(as_windows_text(untidy), as_windows_text(library)),
                                 cook(triangle, library, "art/A.OBJ")}) {
        CHECK(result.errors + result.warnings == "");
        CHECK((result.output == expected));
    }
}

TEST_CASE("OBJ keeps its material names whatever the MTL file holds") {
    const Result missing = cook_obj(triangle);
    CHECK(missing.warnings == "art/a.obj:1: the material library 'art/looks/my wood.mtl' does not exist\n");
    CHECK(missing.asked.contains("art/looks/my wood.mtl"));
    CHECK(missing.runtime_dependencies == Names{"art/oak.mat"});
    CHECK(cook(triangle, "newmtl ash").warnings == "art/a.obj:7: no material library defines 'oak'\n");
    CHECK(CookedMesh(cook(replaced(triangle, "usemtl oak", ""))).parts() == Names{":Triangles:3"});
    CHECK(cook_obj("mtllib b.mtl c.mtl\nv 0 0 0").asked ==
          std::set<std::string>{"art/a.obj", "art/b.mtl", "art/c.mtl"});
}

TEST_CASE("OBJ errors give the line and the cause") {
    const auto error = [](std::string_view from, std::string_view to) {
        return cook(replaced(triangle, from, to)).errors;
    };
    CHECK(error("0.5", "0,5") == "art/a.obj:3: '0,5' is not a valid number\n");
    CHECK(error("0.5", "inf") == "art/a.obj:3: 'inf' is not a valid number\n");
    CHECK(error("0.5 0 0", "0.5 0") == "art/a.obj:3: 'v' cannot have 2 numbers\n");
    CHECK(error("0.5 0 0", "0.5 0 0 1 1 1") ==
          "art/a.obj:3: either every vertex has a colour or none does\n");
    CHECK(error("3/1/1", "4/1/1") == "art/a.obj:8: there is no vertex 4: 3 come before this line\n");
    CHECK(error("3/1/1", "3/1/2") == "art/a.obj:8: there is no normal 2: 1 come before this line\n");
    CHECK(error(" 3/1/1", "") == "art/a.obj:8: 'f' has too few vertices\n");
    CHECK(error("looks/", "C:\\") == "art/a.obj:1: 'C:\\my wood.mtl' leaves the project\n");
    CHECK(cook("just some words").errors == "art/a.obj: not an OBJ file, or one without vertices\n");
}

}  // namespace kiln::tests
