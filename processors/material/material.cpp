// The `material` processor: JSON to a FlatBuffer that names cooked textures and shaders.
// See docs/processors/material.md.
#include "processors/material/inheritance.hpp"
#include "processors/material/material_generated.h"
#include "processors/material/shaders.hpp"

#include <fmt/core.h>
#include <kiln/json.hpp>
#include <kiln/processor.hpp>

namespace kiln::processors::material {
namespace {

using flatbuffers::Offset;
using sdk::Json;

Offset<cooked::Parameter> parameter(const sdk::Context& context, flatbuffers::FlatBufferBuilder& builder,
                                    const Json& value) {
    using Type = cooked::ParameterType;
    const char* name = value.key().c_str();
    if (value.kind() == Json::Kind::boolean)
        return cooked::CreateParameterDirect(builder, name, Type::Flag, nullptr, value.boolean());
    if (value.kind() == Json::Kind::string) {
        if (sdk::parse_number(value.text())) {
            context.warn(fmt::format("'{}' is stored as text: remove the quotes if it is a number", name),
                         value.where());
        }
        return cooked::CreateParameterDirect(builder, name, Type::Text, nullptr, false, value.text().c_str());
    }
    const std::vector<float> list = value.numbers(1, 16);
    return cooked::CreateParameterDirect(builder, name, Type::Numbers, &list);
}

struct Material {
    static constexpr std::string_view name = "material";
    static constexpr unsigned version = 1;

    std::string texture_extension = ".dds";
    std::string shader_extension = ".spv";

    void settings(sdk::Settings& settings) {
        settings.add("texture_extension", texture_extension,
                     "Replaces an image's extension to name its cooked texture; empty keeps the name");
        settings.add("shader_extension", shader_extension,
                     "Follows a shader's stage and variants to name its cooked form");
    }

    void build(sdk::BuildContext& context) const {
        const std::vector<Json> lineage = read_lineage(context);
        flatbuffers::FlatBufferBuilder builder;
        std::vector<Offset<cooked::Parameter>> parameters;
        sdk::check_each(inherit(context, lineage, "parameters"),
                        [&](const Json& value) { parameters.push_back(parameter(context, builder, value)); });
        std::vector<Offset<cooked::TextureSlot>> slots;
        sdk::check_each(inherit(context, lineage, "textures"), [&](const Json& value) {
            const std::string texture = value.reference(texture_extension);
            context.runtime_dependency(texture);
            slots.push_back(cooked::CreateTextureSlotDirect(builder, value.key().c_str(), texture.c_str()));
        });
        const Shaders shaders = choose_shaders(lineage, shader_extension);
        const auto emit = [&](const std::string& shader) -> const char* {
            if (shader.empty()) return nullptr;
            context.runtime_dependency(shader);
            return shader.c_str();
        };
        const char* vertex = emit(shaders.vertex);
        const char* pixel = emit(shaders.pixel);
        const auto format = static_cast<std::uint32_t>(cooked::MaterialVersion::Current);
        cooked::FinishMaterialBuffer(
            builder, cooked::CreateMaterialDirect(builder, format, &parameters, &slots, vertex, pixel));
        context.write(context.output(), builder);
    }
};

}  // namespace
}  // namespace kiln::processors::material

KILN_PLUGIN(kiln::processors::material::Material)
