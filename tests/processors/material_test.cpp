#include "processors/material/material_generated.h"
#include "tests/processors/host.hpp"

#include <doctest/doctest.h>

namespace kiln::tests {
namespace {

using Names = std::vector<std::string>;

const std::string rock = R"({
  "textures": {"normal": "../shared/bumps.TGA", "albedo": "rock.png", "detail": "/art/rock.jpg"},
  "parameters": {"tint": [1, 0.5, -2e-1], "rough": 0.1, "lit": true, "blend": "añadir"}
}
)";

Result cook(const std::string& text, const Settings& settings = {}) {
    return run({"material", "art/rock.json", "art/rock.mat", {{"art/rock.json", text}}, settings});
}

}  // namespace

TEST_CASE("material stores its parameters and emits its textures") {
    const Result result = cook(rock);
    flatbuffers::Verifier verifier(reinterpret_cast<const std::uint8_t*>(result.output.data()),
                                   result.output.size());
    REQUIRE(cooked::VerifyMaterialBuffer(verifier));
    const cooked::Material& material = *cooked::GetMaterial(result.output.data());
    CHECK(material.version() == 1);

    const auto& parameters = *material.parameters();
    Names names;
    for (const cooked::Parameter* parameter : parameters) names.push_back(parameter->name()->str());
    REQUIRE(names == Names{"blend", "lit", "rough", "tint"});
    const auto* tint = parameters.Get(3)->numbers();
    CHECK(std::vector<float>(tint->begin(), tint->end()) == std::vector{1.0F, 0.5F, -0.2F});
    CHECK(parameters.Get(2)->numbers()->Get(0) == 0.1F);
    CHECK(parameters.Get(1)->type() == cooked::ParameterType::Flag);
    CHECK(parameters.Get(1)->flag());
    CHECK(parameters.Get(0)->text()->str() == "añadir");

    CHECK(material.textures()->Get(2)->texture()->str() == "shared/bumps.dds");
    CHECK(result.runtime_dependencies == Names{"art/rock.dds", "shared/bumps.dds"});
    CHECK(result.asked == std::set<std::string>{"art/rock.json"});
}

TEST_CASE("material names textures by its setting") {
    const std::string text = R"({"textures": {"a": "v1.2/rock", "b": "wall.old.png"}})";
    for (const char* extension : {".ktx2", "ktx2"}) {
        CHECK(cook(text, {{"texture_extension", extension}}).runtime_dependencies ==
              Names{"art/v1.2/rock.ktx2", "art/wall.old.ktx2"});
    }
    CHECK(cook(text, {{"texture_extension", ""}}).runtime_dependencies ==
          Names{"art/v1.2/rock", "art/wall.old.png"});
}

TEST_CASE("material gives the same bytes however the JSON is written") {
    const std::string untidy = R"(// Rock
{ "$schema": "material.json",
  "parameters": { /* in any
    order */ "blend": "a\u00f1adir", "lit": true, // on
    "rough":
      1e-1
    , "tint": [1.0, 0.50, // green
      -0.2, // blue
    ], // last
  },
  "textures": {"albedo": ".\\rock.png", "detail": "rock.jpg", "normal": "..\\shared\\bumps.TGA",},
}
/* The
   end */
// Really)";
    const std::string expected = cook(rock).output;
    for (const std::string& text : {untidy, as_windows_text(untidy), as_windows_text(rock)}) {
        const Result result = cook(text);
        CHECK(result.errors == "");
        CHECK((result.output == expected));
    }
    CHECK(cook("{}").ok);
}

TEST_CASE("material errors give the line and the cause") {
    const std::vector<std::pair<std::string, std::string>> cases{
        {"", ":1: invalid JSON: incomplete JSON"},
        {"{\n\"textures\": {}\n\"parameters\": {}}", ":3: invalid JSON: syntax error"},
        {"{\n\"textures\": {\n", ":2: invalid JSON: incomplete JSON"},
        {"{}\n\n{}", ":3: invalid JSON: text after the end"},
        {std::string("\xFF\xFE{\0}\0", 6), ": not UTF-8 text"},
        {"\n[]", ":2: this must be an object"},
        {"{\n\"texture\":\n{}}", ":2: 'texture' is not a key of a material"},
        {"{\"textures\": {},\n\"textures\": {}}", ":2: 'textures' is already set on line 1"},
        {R"({"textures": ["a.png"]})", ":1: 'textures' must be an object"},
        {R"({"textures": {"a": 1}})", ":1: 'a' must be the path of a file"},
        {R"({"textures": {"a": "art\rock.png"}})", ":1: 'a' holds a control character"},
        {R"({"textures": {"a": "../../a.png"}})", ":1: '../../a.png' leaves the project"},
        {R"({"parameters": {"a": [1, "2"]}})", ":1: 'a' must be a number"},
        {R"({"parameters": {"a": {}}})", ":1: 'a' must be a number"},
        {R"({"parameters": {"a": 1e39}})", ":1: 'a' holds 1e39, which does not fit"},
    };
    for (const auto& [text, message] : cases) {
        const Result result = cook(text);
        CHECK_MESSAGE(result.errors.starts_with("art/rock.json" + message), result.errors);
        CHECK(result.output.empty());
    }
}

TEST_CASE("material warns of a number in quotes") {
    CHECK(cook(R"({"parameters": {"a": "0.5", "b": "2d", "c": "", "d": "infinity"}})").warnings ==
          "art/rock.json:1: 'a' is stored as text: remove the quotes if it is a number\n");
}

TEST_CASE("material reports every mistake at once") {
    CHECK(std::ranges::count(cook(R"({"colour": 1, "parameters": {"a": [], "b": {}}})").errors, '\n') == 3);
}

}  // namespace kiln::tests
