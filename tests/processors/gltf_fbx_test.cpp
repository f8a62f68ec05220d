#include "tests/processors/cooked_mesh.hpp"

#include <doctest/doctest.h>

namespace kiln::tests {
namespace {

const std::string gltf = R"({
  "asset": {"version": "2.0"},
  "scenes": [{"nodes": [0]}],
  "nodes": [{"translation": [0, 0, 5], "children": [1]}, {"mesh": 0, "scale": [1, 1, 1]}],
  "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "NORMAL": 1}, "indices": 2, "material": 0}]}],
  "materials": [{"name": "DefaultMaterial"}],
  "accessors": [
    {"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"},
    {"bufferView": 0, "byteOffset": 36, "componentType": 5126, "count": 3, "type": "VEC3"},
    {"bufferView": 0, "byteOffset": 72, "componentType": 5121, "count": 6, "type": "SCALAR"}],
  "bufferViews": [{"buffer": 0, "byteLength": 80}],
  "buffers": [{"uri": "data/a b.bin", "byteLength": 80}]
})";

// One triangle, twice.
std::string buffer(char last_index = 2) {
    const std::array<float, 18> floats{0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 1, 0, 0, 1};
    return std::string(reinterpret_cast<const char*>(floats.data()), sizeof(floats)) +
           std::string{0, 1, 2, 0, 1, last_index, 0, 0};
}

Result cook(const std::string& text, const std::string& data = buffer()) {
    return cook_mesh("art/a.gltf", {{"art/a.gltf", text}, {"art/data/a b.bin", data}});
}

std::string glb() {
    const auto word = [](std::size_t value) { return std::string(reinterpret_cast<const char*>(&value), 4); };
    std::string json = replaced(gltf, R"("uri": "data/a b.bin",)", "");
    json.resize((json.size() + 3) / 4 * 4, ' ');
    const std::string chunks =
        word(json.size()) + "JSON" + json + word(80) + std::string("BIN\0", 4) + buffer();
    return "glTF" + word(2) + word(12 + chunks.size()) + chunks;
}

// Z is up and the unit is half a metre.
const std::string fbx = R"(; FBX 7.4.0 project file
FBXHeaderExtension: {
  FBXVersion: 7400
}
GlobalSettings: {
  Properties70: {
    P: "UpAxis", "int", "Integer", "",2
    P: "FrontAxis", "int", "Integer", "",1
    P: "FrontAxisSign", "int", "Integer", "",-1
    P: "UnitScaleFactor", "double", "Number", "",50
  }
}
Objects: {
  Geometry: 1, "Geometry::", "Mesh" {
    Vertices: *9 {
      a: 0,0,0,2,0,0,0,4,6
    }
    PolygonVertexIndex: *3 {
      a: 0,1,-3
    }
    LayerElementMaterial: 0 {
      MappingInformationType: "AllSame"
      ReferenceInformationType: "IndexToDirect"
      Materials: *1 {
        a: 0
      }
    }
    Layer: 0 {
      LayerElement: {
        Type: "LayerElementMaterial"
        TypedIndex: 0
      }
    }
  }
  Model: 2, "Model::sail", "Mesh" {
  }
  Material: 3, "Material::boat:cloth", "" {
  }
}
Connections: {
  C: "OO",2,0
  C: "OO",1,2
  C: "OO",3,2
}
)";

Result cook_fbx(const std::string& text) {
    return cook_mesh("a.FBX", {{"a.FBX", text}});
}

}  // namespace

TEST_CASE("glTF nodes are baked in, and the buffer is a dependency") {
    const Result result = cook(gltf);
    CHECK(CookedMesh(result).positions() ==
          Triples{{0, 0, 5}, {1, 0, 5}, {0, 1, 5}, {0, 0, 5}, {1, 0, 5}, {0, 1, 5}});
    CHECK(result.asked == std::set<std::string>{"art/a.gltf", "art/data/a b.bin"});
    CHECK(result.runtime_dependencies == Names{"art/DefaultMaterial.mat"});
}

TEST_CASE("a mirrored node keeps its faces outward") {
    const CookedMesh mesh(cook(replaced(gltf, "[1, 1, 1]", "[-2, 1, 1]")));
    CHECK(mesh.positions()[1] == Triple{0, 1, 5});
    CHECK(mesh.positions()[2] == Triple{-2, 0, 5});
    CHECK(mesh.normals() == Triples(6, {0, 0, 1}));
}

TEST_CASE("glTF gives the same bytes however it is stored") {
    const std::string expected = cook(gltf).output;
    for (const Result& result :
         {cook(as_windows_text(gltf)), cook(replaced(gltf, "a b", "a%20b")),
          cook(replaced(gltf, "data/", "data\\\\")), cook_mesh("art/a.GLB", {{"art/a.GLB", glb()}}),
          cook_mesh("art/a.gltf",
                    {{"art/a.gltf", replaced(gltf, "data/a b", "1%25")}, {"art/1%25.bin", buffer()}})}) {
        CHECK(result.errors + result.warnings == "");
        CHECK((result.output == expected));
    }
}

TEST_CASE("glTF without a material's name emits nothing") {
    for (const Result& result : {cook(replaced(gltf, R"(, "material": 0)", "")),
                                 cook(replaced(gltf, R"("name": "DefaultMaterial")", ""))}) {
        CHECK(CookedMesh(result).parts() == Names{":Triangles:6"});
        CHECK(result.runtime_dependencies.empty());
    }
}

TEST_CASE("glTF without geometry cooks to an empty mesh") {
    for (const Result& result :
         {cook(R"({"asset": {"version": "2.0"}})"), cook(replaced(gltf, R"("mesh": 0,)", ""))}) {
        CHECK(CookedMesh(result).parts().empty());
        CHECK(result.warnings == "art/a.gltf: the model has no geometry\n");
    }
}

TEST_CASE("an unbuilt buffer stops the mesh without an error or another question") {
    const Result result = run({"mesh", "a.gltf", "a.mesh", {{"a.gltf", gltf}}, {}, {"data/a b.bin"}});
    CHECK_FALSE(result.ok);
    CHECK(result.errors == "");
    CHECK(result.asked == std::set<std::string>{"a.gltf", "data/a b.bin"});
}

TEST_CASE("glTF errors give the cause") {
    const auto error = [](std::string_view from, std::string_view to) {
        return cook(replaced(gltf, from, to)).errors;
    };
    CHECK(error("a b", "gone") == "art/a.gltf: 'art/data/gone.bin' does not exist, and no rule builds it\n");
    CHECK(error("data/", "../../") == "art/a.gltf: '../../a b.bin' leaves the project\n");
    CHECK(error("[0]}],", "[0]}]") == "art/a.gltf:4: invalid JSON: syntax error\n");
    CHECK(error("2.0", "3.0").starts_with("art/a.gltf: not glTF 1 or 2"));
    CHECK(error("5126", "5124") == "art/a.gltf: an accessor's componentType is unknown\n");
    CHECK(error("{", R"({"extensionsRequired": ["KHR_meshopt_compression"],)")
              .starts_with("art/a.gltf: KHR_meshopt_compression is not supported"));
    CHECK(cook(gltf, buffer(3)).errors == "art/a.gltf: a face refers to a vertex that does not exist\n");
    CHECK(cook(gltf, buffer().replace(0, 4, 4, '\xFF')).errors.ends_with("is not a finite number\n"));
    CHECK(cook(gltf, buffer().substr(0, 40)).errors ==
          "art/a.gltf: 'art/data/a b.bin' is shorter than the model says\n");
    CHECK(cook_mesh("a.glb", {{"a.glb", glb().substr(0, glb().size() - 1)}}).errors ==
          "a.glb: truncated GLB\n");
}

TEST_CASE("FBX arrives in metres with Y up") {
    const Result result = cook_fbx(fbx);
    CHECK(CookedMesh(result).positions() == Triples{{0, 0, 0}, {1, 0, 0}, {0, 3, -2}});
    CHECK(CookedMesh(result).parts() == Names{"boat:cloth:Triangles:3"});
    CHECK(result.runtime_dependencies == Names{"boat_cloth.mat"});
    CHECK((cook_fbx(as_windows_text(fbx)).output == result.output));
}

TEST_CASE("FBX does not emit the material that assimp invents") {
    CHECK(CookedMesh(cook_fbx(replaced(fbx, R"(C: "OO",3,2)", ""))).parts() == Names{":Triangles:3"});
}

TEST_CASE("FBX errors give the cause") {
    CHECK(cook_fbx(replaced(fbx, R"("",2)", R"("",7)")).errors == "a.FBX: the FBX file's axes are invalid\n");
    CHECK(cook_fbx(fbx.substr(0, fbx.size() / 2)).errors.starts_with("a.FBX: FBX-"));
}

}  // namespace kiln::tests
