#include "processors/shader/naming.hpp"

#include <fmt/core.h>
#include <kiln/extension.hpp>

#include <algorithm>
#include <array>

namespace kiln::processors::shader {
namespace {

constexpr auto stages = std::to_array<std::pair<std::string_view, shaderc_shader_kind>>({
    {".vert", shaderc_vertex_shader},
    {".tesc", shaderc_tess_control_shader},
    {".tese", shaderc_tess_evaluation_shader},
    {".geom", shaderc_geometry_shader},
    {".frag", shaderc_fragment_shader},
    {".comp", shaderc_compute_shader},
    {".task", shaderc_task_shader},
    {".mesh", shaderc_mesh_shader},
    {".rgen", shaderc_raygen_shader},
    {".rint", shaderc_intersection_shader},
    {".rahit", shaderc_anyhit_shader},
    {".rchit", shaderc_closesthit_shader},
    {".rmiss", shaderc_miss_shader},
    {".rcall", shaderc_callable_shader},
});

std::optional<shaderc_shader_kind> stage_ending(std::string_view name) {
    const std::string extension = sdk::extension_of(name);
    for (const auto& [spelling, stage] : stages) {
        if (spelling == extension) return stage;
    }
    return std::nullopt;
}

// The output's file name less its extension, cut before the '+' that follows its stage. An earlier '+'
// is only part of the name.
std::pair<std::string_view, std::string_view> split_output(const sdk::Context& context) {
    std::string_view name = sdk::without_extension(context.output());
    name.remove_prefix(name.rfind('/') + 1);
    std::size_t plus = name.find('+');
    while (plus != std::string_view::npos && !stage_ending(name.substr(0, plus)))
        plus = name.find('+', plus + 1);
    plus = std::min(plus, name.size());
    return {name.substr(0, plus), name.substr(plus)};
}

}  // namespace

shaderc_shader_kind stage_of(const sdk::Context& context) {
    const std::string_view input = context.input();
    for (const std::string_view name : {input, sdk::without_extension(input), split_output(context).first}) {
        if (const std::optional stage = stage_ending(name)) return *stage;
    }
    context.fail("cannot tell the stage: name the file like lit.vert, lit.frag.hlsl or lit.comp.glsl");
}

Defines variants_of(const sdk::Context& context) {
    std::vector<std::string> definitions;
    for (const char letter : split_output(context).second) {
        if (letter == '+') {
            definitions.emplace_back();
        } else {
            definitions.back().push_back(letter);
        }
    }
    return parse_defines(context, definitions);
}

Defines parse_defines(const sdk::Context& context, std::span<const std::string> definitions) {
    Defines defines;
    for (const std::string& definition : definitions) {
        const std::size_t equals = definition.find('=');
        const std::string name = definition.substr(0, equals);
        if (name.empty() || name.front() <= '9' || !std::ranges::all_of(name, is_identifier_letter))
            context.fail(fmt::format("cannot define '{}': write NAME or NAME=VALUE", definition));
        if (!defines.emplace(name, equals == std::string::npos ? "1" : definition.substr(equals + 1)).second)
            context.fail(fmt::format("{} is defined twice", name));
    }
    return defines;
}

bool is_identifier_letter(char letter) {
    return letter == '_' || (letter >= '0' && letter <= '9') || (letter >= 'A' && letter <= 'Z') ||
           (letter >= 'a' && letter <= 'z');
}

}  // namespace kiln::processors::shader
