// glTF and GLB: finds the version, and rewrites glTF 2 as the plain kind that assimp reads correctly.
#include "processors/mesh/import/gltf_document.hpp"

#include <fmt/core.h>
#include <boost/json/serialize.hpp>
#include <boost/json/stream_parser.hpp>
#include <kiln/extension.hpp>

#include <algorithm>

namespace kiln::processors::model {
namespace {

struct Chunks {
    std::string_view text;
    std::string_view binary;
};

Chunks split_glb(const sdk::Context& context, std::string_view glb) {
    constexpr std::size_t header_bytes = 20;
    const auto word = [&](std::size_t offset) {
        std::size_t value = 0;
        for (std::size_t byte = 4; byte-- > 0;)
            value = value << 8 | static_cast<std::uint8_t>(glb[offset + byte]);
        return value;
    };
    if (!glb.starts_with("glTF")) context.fail("not a GLB file");
    if (glb.size() < header_bytes || glb.size() < word(8) || glb.size() - header_bytes < word(12)) {
        context.fail("truncated GLB");
    }
    const std::string_view text = glb.substr(header_bytes, word(12));
    const std::size_t next = (header_bytes + text.size() + 3) / 4 * 4;
    // Some writers pad the text with zeros instead of spaces.
    return {text.substr(0, text.find('\0')), next + 8 <= glb.size() ? glb.substr(next + 8, word(next)) : ""};
}

json::value parse(const sdk::Context& context, std::string_view text) {
    json::parse_options options;
    options.max_depth = 256;
    options.allow_invalid_utf8 = true;
    json::stream_parser parser({}, options);
    json::error_code error;
    const std::size_t used = parser.write(text.data(), text.size(), error);
    if (!error) parser.finish(error);
    if (error) {
        const auto line = static_cast<std::uint32_t>(1 + std::ranges::count(text.substr(0, used), '\n'));
        context.fail("invalid JSON: " + error.message(), {context.input(), line});
    }
    return parser.release();
}

void expand_instances(GltfDocument& document) {
    const std::size_t count = items_at(document.root(), "nodes").size();
    for (std::size_t index = 0; index < count; ++index) {
        json::value node = document.item("nodes", index);
        const json::value& attributes = find(node, "/extensions/EXT_mesh_gpu_instancing/attributes");
        if (!attributes.is_object()) continue;
        std::vector<json::object> copies;
        for (const std::string_view key : {"TRANSLATION", "ROTATION", "SCALE"}) {
            if (!attributes.get_object().contains(key)) continue;
            const Accessor values = document.read(attributes.at(key));
            copies.resize(std::max(copies.size(), values.count()), {{"mesh", find(node, "/mesh")}});
            for (std::size_t i = 0; i < values.count(); ++i) {
                const std::span value = std::span(values.numbers).subspan(i * values.width, values.width);
                copies[i][lower_case(key)] = json::array(value.begin(), value.end());
            }
        }
        const std::span old_children = items(find(node, "/children"));
        json::array children(old_children.begin(), old_children.end());
        for (json::object& copy : copies) children.emplace_back(document.append("nodes", std::move(copy)));
        node.get_object().erase("mesh");
        node.get_object()["children"] = std::move(children);
        items_at(document.root(), "nodes")[index] = std::move(node);
    }
}

// assimp needs inverse bind matrices, which are optional, and keeps one skin for each mesh.
void ready_skins(GltfDocument& document) {
    for (json::value& skin : items_at(document.root(), "skins")) {
        const std::size_t joints = items(find(skin, "/joints")).size();
        if (joints == 0) throw std::runtime_error("a skin has no joints");
        if (const json::value& given = find(skin, "/inverseBindMatrices"); !given.is_null()) {
            if (document.read(given).count() < joints)
                throw std::runtime_error("a skin has fewer inverse bind matrices than joints");
            continue;
        }
        Accessor identities{16, std::vector<float>(16 * joints)};
        for (std::size_t i = 0; i < identities.numbers.size(); ++i)
            identities.numbers[i] = i % 16 % 5 == 0 ? 1 : 0;
        skin.get_object()["inverseBindMatrices"] = document.write(identities);
    }
    std::map<std::size_t, json::value> first_skins;
    for (json::value& node : items_at(document.root(), "nodes")) {
        const std::optional<std::size_t> mesh = index_of(find(node, "/mesh"));
        if (!mesh) continue;
        const json::value& skin = find(node, "/skin");
        const auto [first, is_new] = first_skins.emplace(*mesh, skin);
        if (!is_new && !(skin.is_null() && first->second.is_null()))
            node.get_object()["mesh"] = document.append("meshes", document.item("meshes", *mesh));
    }
}

// assimp ties bones to nodes by name, and glTF's names may be missing or repeated.
std::vector<GltfNode> number_nodes(GltfDocument& document) {
    std::vector<GltfNode> nodes;
    for (json::value& source : items_at(document.root(), "nodes")) {
        const std::string index = std::to_string(nodes.size());
        GltfNode& node = nodes.emplace_back(GltfNode{std::string(text_of(find(source, "/name")))});
        if (node.name.empty()) node.name = "node_" + index;
        if (source.is_object()) source.get_object()["name"] = index;
        if (!find(source, "/matrix").is_null()) continue;
        const std::vector<float> t = numbers_of(find(source, "/translation"), {0, 0, 0});
        const std::vector<float> r = numbers_of(find(source, "/rotation"), {0, 0, 0, 1});
        const std::vector<float> s = numbers_of(find(source, "/scale"), {1, 1, 1});
        node.rest =
            Pose{{t[0], t[1], t[2]}, Rotation(r[3], r[0], r[1], r[2]).Normalize(), {s[0], s[1], s[2]}};
    }
    // So that the root is never one of the file's own nodes.
    for (json::value& scene : items_at(document.root(), "scenes")) {
        if (items(find(scene, "/nodes")).size() != 1) continue;
        json::value& root = items_at(scene, "nodes")[0];
        root = document.append("nodes", json::object{{"children", json::array(1, root)}});
    }
    return nodes;
}

}  // namespace

Source read_gltf(const sdk::Reader& context, ModelFiles& files, bool with_materials) {
    std::string bytes = context.read_text(context.input());
    const Chunks chunks =
        sdk::extension_of(context.input()) == ".glb" ? split_glb(context, bytes) : Chunks{bytes};
    json::value root = parse(context, chunks.text);
    const json::value& version = find(root, "/asset/version");
    // Early exporters wrote the version as a number.
    if (text_of(version).starts_with('1') || version == 1 || version == 1.0) {
        return {SourceFormat::gltf1, std::move(bytes)};
    }
    if (!text_of(version).starts_with('2') && version != 2 && version != 2.0) {
        context.fail("not glTF 1 or 2: asset.version is missing or unknown");
    }
    if (std::ranges::count(items(find(root, "/extensionsRequired")), "KHR_meshopt_compression", text_of) > 0)
        context.fail("KHR_meshopt_compression is not supported: export with EXT_meshopt_compression");
    Source source{.format = SourceFormat::gltf2};
    source.is_empty = find(root, "/scene").is_null() && items(find(root, "/scenes")).empty() &&
                      items(find(root, "/meshes")).empty();

    GltfDocument document(std::move(root), std::string(chunks.binary), files);
    for (json::value& mesh : items_at(document.root(), "meshes")) {
        if (!find(mesh, "/primitives/0/targets").is_null())
            context.warn(
                fmt::format("mesh '{}' has morph targets, which are left out", text_of(find(mesh, "/name"))));
    }
    expand_gltf_attributes(document, source);
    expand_instances(document);
    ready_skins(document);
    source.nodes = number_nodes(document);
    source.clips = read_gltf_clips(document);
    if (with_materials) source.materials = read_gltf_materials(context, document);

    // assimp would only copy these.
    document.root().as_object().erase("animations");
    for (json::value& image : items_at(document.root(), "images")) image = json::object{{"uri", "unused"}};
    source.bytes = json::serialize(document.root());
    return source;
}

}  // namespace kiln::processors::model
