// assimp copies a vertex attribute's bytes as floats whatever they are, and gives RGB colours no opacity.
#include "processors/mesh/import/gltf_document.hpp"

#include <fmt/core.h>
#include <boost/json/serialize.hpp>

namespace kiln::processors::model {
namespace {

void collect_textures(json::value& parent, std::vector<json::value*>& textures) {
    if (!parent.is_object()) return;
    for (json::key_value_pair& member : parent.get_object()) {
        if (member.key().ends_with("Texture"))
            textures.push_back(&member.value());
        else
            collect_textures(member.value(), textures);
    }
}

// Quantisers put the range of the UVs in the material, where one written by hand would lose it. This takes
// the transform out of a material whose textures all have the same, to be applied to the UVs.
json::value take_shared_transform(json::value& material) {
    constexpr std::string_view pointer = "/extensions/KHR_texture_transform";
    std::vector<json::value*> textures;
    collect_textures(material, textures);
    if (textures.empty()) return {};
    json::value transform = find(*textures[0], pointer);
    const auto differs = [&](const json::value* texture) { return find(*texture, pointer) != transform; };
    if (transform.is_null() || !find(transform, "/rotation").is_null() ||
        !find(transform, "/texCoord").is_null() || std::ranges::any_of(textures, differs))
        return {};
    for (json::value* texture : textures) texture->as_object().erase("extensions");
    return transform;
}

Accessor with_opacity(const Accessor& colours) {
    Accessor wider{4, std::vector<float>(colours.count() * 4, 1)};
    for (std::size_t i = 0; i < colours.count(); ++i)
        std::copy_n(&colours.numbers[3 * i], 3, &wider.numbers[4 * i]);
    return wider;
}

class Expander {
public:
    explicit Expander(GltfDocument& document) : document_(document) {
        const auto uses = [&](std::string_view extension) {
            return std::ranges::count(items(find(document.root(), "/extensionsUsed")), extension, text_of) >
                   0;
        };
        if (!uses("KHR_mesh_quantization") || uses("KHR_draco_mesh_compression")) return;
        for (json::value& material : items_at(document.root(), "materials"))
            transforms_.push_back(take_shared_transform(material));
    }

    void expand(json::object& primitive) {
        primitive.erase("targets");
        json::value* attributes = primitive.if_contains("attributes");
        if (attributes == nullptr || !attributes->is_object()) return;
        const json::value copy = primitive;
        const std::size_t material = index_of(find(copy, "/material")).value_or(transforms_.size());
        const bool is_draco = !find(copy, "/extensions/KHR_draco_mesh_compression").is_null();

        // assimp also wants TEXCOORD_0 before TEXCOORD_1.
        std::map<std::string, json::value> sorted;
        for (const json::key_value_pair& attribute : attributes->get_object())
            sorted.emplace(attribute.key(), attribute.value());
        attributes->emplace_object();
        for (const auto& [name, index] : sorted) {
            const bool is_transformed = name.starts_with("TEXCOORD") && material < transforms_.size();
            attributes->get_object()[name] =
                expanded(name, index, is_transformed ? transforms_[material] : json::value(), is_draco);
        }
    }

    bool has_draco_rgb() const { return has_draco_rgb_; }

private:
    json::value expanded(std::string_view name, const json::value& index, const json::value& transform,
                         bool is_draco) {
        if (name.starts_with("JOINTS") || name.starts_with('_')) return index;
        const json::value& source = document_.item("accessors", index);
        const bool is_colour = name.starts_with("COLOR");
        const bool lacks_opacity = is_colour && find(source, "/type") == "VEC3";
        const bool is_integer = find(source, "/componentType") != 5126;
        if (is_draco && is_integer && !is_colour)
            throw std::runtime_error(
                fmt::format("{} is stored as integers under Draco: export it as floats", name));
        has_draco_rgb_ |= is_draco && lacks_opacity;
        if (is_draco || (!is_integer && !lacks_opacity && transform.is_null())) return index;

        const auto [done, is_new] = done_.try_emplace(json::serialize(json::array{index, transform}));
        if (!is_new) return done->second;
        Accessor accessor = document_.read(index);
        if (lacks_opacity) accessor = with_opacity(accessor);
        if (!transform.is_null()) {
            const std::vector<float> scale = numbers_of(find(transform, "/scale"), {1, 1});
            const std::vector<float> offset = numbers_of(find(transform, "/offset"), {0, 0});
            for (std::size_t i = 0; i < accessor.numbers.size(); ++i)
                accessor.numbers[i] = accessor.numbers[i] * scale[i % 2] + offset[i % 2];
        }
        return done->second = document_.write(accessor);
    }

    GltfDocument& document_;
    std::vector<json::value> transforms_;  // By material
    std::map<std::string, std::size_t> done_;
    bool has_draco_rgb_ = false;
};

}  // namespace

void expand_gltf_attributes(GltfDocument& document, Source& source) {
    Expander expander(document);
    for (json::value& mesh : items_at(document.root(), "meshes")) {
        for (json::value& primitive : items_at(mesh, "primitives")) {
            if (primitive.is_object()) expander.expand(primitive.get_object());
        }
    }
    source.has_draco_rgb = expander.has_draco_rgb();
}

}  // namespace kiln::processors::model
