// MTL files. A statement that is unknown is passed over, as other tools do.
#include "processors/mesh/import/names.hpp"
#include "processors/mesh/import/obj_lines.hpp"
#include "processors/mesh/import/source.hpp"

#include <fmt/core.h>
#include <kiln/json.hpp>

namespace kiln::processors::model {
namespace {

using Numbers = Material::Numbers;

// Removes up to three from the front of `text`.
Numbers take_numbers(std::string_view& text) {
    Numbers numbers;
    for (std::string_view rest = text; numbers.size() < 3; text = trim(rest)) {
        const std::optional<double> number = sdk::parse_number(take_word(rest));
        if (!number || std::abs(*number) > std::numeric_limits<float>::max()) break;
        numbers.push_back(static_cast<float>(*number));
    }
    return numbers;
}

// Blender writes normal maps as bump maps, and so most files that have one mean that.
const std::map<std::string, std::pair<std::string, ImageUse>> slots{
    {"map_kd", {"albedo", ImageUse::colour}},   {"map_ks", {"specular", ImageUse::colour}},
    {"map_ke", {"emissive", ImageUse::colour}}, {"map_d", {"opacity", ImageUse::data}},
    {"map_ns", {"shininess", ImageUse::data}},  {"map_pr", {"roughness", ImageUse::data}},
    {"map_pm", {"metallic", ImageUse::data}},   {"disp", {"height", ImageUse::data}},
    {"norm", {"normal", ImageUse::normal}},     {"bump", {"normal", ImageUse::normal}},
    {"map_bump", {"normal", ImageUse::normal}}};

// With how many numbers each has.
const std::map<std::string, std::pair<std::string, std::size_t>> parameters{
    {"kd", {"albedo", 3}},    {"ks", {"specular", 3}}, {"ke", {"emissive", 3}}, {"ns", {"shininess", 1}},
    {"pr", {"roughness", 1}}, {"pm", {"metallic", 1}}, {"d", {"albedo", 1}},    {"tr", {"albedo", 1}}};

// Returns the path that follows the options.
std::string_view read_options(std::string_view text, const std::string& slot, Material& material) {
    while (text.starts_with('-') && text.find_first_of(" \t") != std::string_view::npos) {
        const std::string_view option = take_word(text);
        Numbers numbers = take_numbers(text);
        if (numbers.empty()) take_word(text);
        text = trim(text);
        if (option == "-bm" && numbers.size() == 1) material.parameters[slot + "_scale"] = numbers;
        if (option != "-s" && option != "-o") continue;
        numbers.resize(2, option == "-s" ? 1 : 0);
        const auto get = [&](const char* name, float neutral) -> Numbers& {
            return std::get<Numbers>(
                material.parameters.try_emplace(slot + name, Numbers(2, neutral)).first->second);
        };
        // MTL counts from the bottom of an image, and cooked UVs from the top.
        Numbers& offset = get("_uv_offset", 0);
        if (option == "-s") get("_uv_scale", 1) = numbers;
        offset[0] += option == "-o" ? numbers[0] : 0;
        offset[1] += option == "-o" ? -numbers[1] : 1 - numbers[1];
    }
    if (text.size() > 1 && text.starts_with('"') && text.ends_with('"'))
        return text.substr(1, text.size() - 2);
    return text;
}

void set_parameter(Material& material, const std::string& keyword, Numbers numbers) {
    const auto& [name, count] = parameters.at(keyword);
    numbers.resize(count, numbers.front());
    auto& albedo = std::get<Numbers>(material.parameters["albedo"]);
    if (name != "albedo") {
        material.parameters[name] = numbers;
    } else if (keyword == "kd") {
        std::ranges::copy(numbers, albedo.begin());
    } else {
        albedo[3] = keyword == "d" ? numbers[0] : 1 - numbers[0];
    }
}

}  // namespace

void read_mtl(const sdk::Reader& context, const std::string& name, Materials& materials) {
    Material* material = nullptr;
    bool has_dissolve = false;
    for_each_statement(
        context.read_text(name), [&](std::string_view word, std::string_view arguments, std::uint32_t line) {
            const std::string keyword = lower_case(word);
            if (keyword == "newmtl") {
                material = &(materials[as_utf8(arguments)] = {});
                has_dissolve = false;
            }
            if (material == nullptr) return;
            if (const auto slot = slots.find(keyword); slot != slots.end()) {
                const auto& [slot_name, use] = slot->second;
                const std::string path(read_options(arguments, slot_name, *material));
                if (!path.empty())
                    material->textures[slot_name] = {.path = path, .referrer = name, .use = use};
            } else if (parameters.contains(keyword)) {
                const Numbers numbers = take_numbers(arguments);
                has_dissolve |= keyword == "d";
                if (numbers.empty() || !take_word(arguments).empty()) {
                    context.warn(fmt::format("'{}' is left out: it needs plain numbers", word), {name, line});
                } else if (keyword != "tr" || !has_dissolve) {  // Exporters disagree on which way Tr counts.
                    set_parameter(*material, keyword, numbers);
                }
            }
        });
}

}  // namespace kiln::processors::model
