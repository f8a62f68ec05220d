// glTF and GLB: finds the version, and refuses encodings that assimp would take for plain floats.
#include "processors/mesh/source.hpp"

#include <fmt/core.h>
#include <boost/json/stream_parser.hpp>
#include <boost/json/value.hpp>

#include <algorithm>

namespace kiln::processors::mesh {
namespace {

namespace json = boost::json;

std::string_view json_chunk(const sdk::Context& context, std::string_view glb) {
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
    const std::string_view chunk = glb.substr(header_bytes, word(12));
    return chunk.substr(0, chunk.find('\0'));  // Some writers pad with zeros instead of spaces.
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

// These three treat a missing or mistyped value as empty, and leave the complaint to assimp.
const json::value& find(const json::value& parent, std::string_view pointer) {
    static const json::value none;
    json::error_code error;
    const json::value* found = parent.find_pointer(pointer, error);
    return found != nullptr ? *found : none;
}

std::span<const json::value> items(const json::value& list) {
    if (!list.is_array()) return {};
    return {list.get_array().data(), list.get_array().size()};
}

std::string_view text_of(const json::value& value) {
    return value.is_string() ? std::string_view(value.get_string()) : std::string_view();
}

void check_attributes(const sdk::Context& context, const json::value& document,
                      const json::value& primitive) {
    constexpr std::int64_t float_type = 5126;
    for (const std::string_view attribute : {"POSITION", "NORMAL", "TEXCOORD_0", "TEXCOORD_1"}) {
        const json::value& index = find(primitive, fmt::format("/attributes/{}", attribute));
        if (!index.is_int64()) continue;
        const json::value& type =
            find(document, fmt::format("/accessors/{}/componentType", index.get_int64()));
        if (type.is_int64() && type.get_int64() != float_type) {
            context.fail(fmt::format("{} is stored as integers: export it without quantisation", attribute));
        }
    }
}

void check_encodings(const sdk::Context& context, const json::value& document) {
    for (const json::value& extension : items(find(document, "/extensionsRequired"))) {
        if (text_of(extension).ends_with("_meshopt_compression") ||
            text_of(extension) == "EXT_mesh_gpu_instancing") {
            context.fail(fmt::format("{} is not supported: export without it", text_of(extension)));
        }
    }
    for (const json::value& mesh : items(find(document, "/meshes"))) {
        for (const json::value& primitive : items(find(mesh, "/primitives"))) {
            check_attributes(context, document, primitive);
        }
    }
}

}  // namespace

Source read_gltf(const sdk::Reader& context, bool binary) {
    std::string bytes = context.read_text(context.input());
    const json::value document = parse(context, binary ? json_chunk(context, bytes) : bytes);
    const json::value& version = find(document, "/asset/version");
    // Early exporters wrote the version as a number.
    if (text_of(version).starts_with('1') || version == 1 || version == 1.0) {
        return {SourceFormat::gltf1, std::move(bytes)};
    }
    if (!text_of(version).starts_with('2') && version != 2 && version != 2.0) {
        context.fail("not glTF 1 or 2: asset.version is missing or unknown");
    }
    check_encodings(context, document);
    const bool is_empty = find(document, "/scene").is_null() && items(find(document, "/scenes")).empty() &&
                          items(find(document, "/meshes")).empty();
    return {SourceFormat::gltf2, std::move(bytes), is_empty};
}

}  // namespace kiln::processors::mesh
