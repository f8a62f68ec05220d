// glTF 2 materials. Names follow from the JSON's own keys, so extensions need no code of their own.
#include "processors/mesh/import/gltf_document.hpp"
#include "processors/mesh/import/names.hpp"

#include <fmt/core.h>

namespace kiln::processors::model {
namespace {

using Numbers = Material::Numbers;

// "clearcoatRoughnessFactor" gives "clearcoat_roughness".
std::string name_of(std::string_view key) {
    for (const std::string_view suffix : {"Factor", "Texture"}) {
        if (key.ends_with(suffix)) key.remove_suffix(suffix.size());
    }
    if (key == "baseColor" || key == "diffuse") return "albedo";
    if (key == "doubleSided") return "two_sided";
    std::string name;
    for (const char letter : key) name.append(letter >= 'A' && letter <= 'Z' ? "_" : "").push_back(letter);
    return lower_case(name);
}

ImageUse use_of(std::string_view slot) {
    if (slot.ends_with("normal")) return ImageUse::normal;
    const bool is_colour =
        slot == "albedo" || slot == "emissive" || slot == "specular_glossiness" || slot.ends_with("_color");
    return is_colour ? ImageUse::colour : ImageUse::data;
}

class MaterialReader {
public:
    MaterialReader(const sdk::Context& context, GltfDocument& document)
        : context_(context), document_(document) {}

    Material read(const json::value& source) {
        Material material;
        material.parameters.insert({{"metallic", Numbers{1}}, {"roughness", Numbers{1}}});
        add_members(material, source);
        add_members(material, find(source, "/pbrMetallicRoughness"));
        if (const json::object* extensions = find(source, "/extensions").if_object()) {
            for (const json::key_value_pair& extension : *extensions) {
                if (extension.key() == "KHR_materials_unlit") material.parameters["unlit"] = true;
                if (extension.key().starts_with("KHR_materials_")) add_members(material, extension.value());
            }
        }
        return material;
    }

private:
    void add_members(Material& material, const json::value& parent) {
        if (!parent.is_object()) return;
        for (const json::key_value_pair& member : parent.get_object()) {
            const std::string name = name_of(member.key());
            const json::value& value = member.value();
            if (member.key().ends_with("Texture")) {
                add_texture(material, name, value);
            } else if (name == "alpha_mode") {
                material.parameters[name] = lower_case(text_of(value));
            } else if (value.is_bool()) {
                material.parameters[name] = value.get_bool();
            } else {
                add_numbers(material, name, value);
            }
        }
    }

    static void add_numbers(Material& material, const std::string& name, const json::value& value) {
        if (const Numbers numbers = numbers_of(value); !numbers.empty()) material.parameters[name] = numbers;
    }

    void add_texture(Material& material, const std::string& slot, const json::value& use) {
        const json::value& texture = document_.item("textures", find(use, "/index"));
        const std::optional<std::size_t> index = index_of(find(texture, "/source"));
        if (!index)
            return context_.warn(
                fmt::format("a material's {} texture has no PNG or JPEG image, and is left out", slot));
        const auto [known, is_new] = images_.try_emplace(*index);
        if (is_new) known->second = read_image(*index);
        (material.textures[slot] = known->second).use = use_of(slot);

        add_numbers(material, slot + "_scale", find(use, "/scale"));
        add_numbers(material, slot + "_strength", find(use, "/strength"));
        const json::value& transform = find(use, "/extensions/KHR_texture_transform");
        for (const json::value* set : {&find(use, "/texCoord"), &find(transform, "/texCoord")}) {
            if (*set != 0) add_numbers(material, slot + "_uv_set", *set);
        }
        for (const std::string_view key : {"offset", "scale", "rotation"})
            add_numbers(material, fmt::format("{}_uv_{}", slot, key),
                        find(transform, fmt::format("/{}", key)));
        if (find(texture, "/sampler").is_null()) return;
        const json::value& sampler = document_.item("samplers", find(texture, "/sampler"));
        for (const auto& [key, name] : {std::pair("/wrapS", "_wrap_u"), std::pair("/wrapT", "_wrap_v")}) {
            if (find(sampler, key) == 33071) material.parameters[slot + name] = std::string("clamp");
            if (find(sampler, key) == 33648) material.parameters[slot + name] = std::string("mirror");
        }
    }

    Image read_image(std::size_t index) {
        const json::value& source = document_.item("images", index);
        const std::string_view uri = text_of(find(source, "/uri"));
        if (!uri.empty() && !uri.starts_with("data:"))
            return {percent_decoded(uri), std::string(context_.input())};
        const std::string_view name = text_of(find(source, "/name"));
        return {.path = name.empty() ? fmt::format("image_{}", index) : std::string(name),
                .embedded = std::make_shared<std::string>(
                    uri.empty() ? document_.bytes_of_view(find(source, "/bufferView"))
                                : document_.bytes_of_uri(uri))};
    }

    const sdk::Context& context_;
    GltfDocument& document_;
    std::map<std::size_t, Image> images_;
};

}  // namespace

Materials read_gltf_materials(const sdk::Context& context, GltfDocument& document) {
    MaterialReader reader(context, document);
    NamedMaterials materials;
    for (json::value& source : items_at(document.root(), "materials")) {
        if (source.is_object())
            source.get_object()["name"] =
                materials.add(as_utf8(text_of(find(source, "/name"))), reader.read(source));
    }
    return materials.all;
}

}  // namespace kiln::processors::model
