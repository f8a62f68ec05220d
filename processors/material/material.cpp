// The `material` processor: JSON to a FlatBuffer that names cooked textures. See docs/processors/material.md.
#include "processors/material/material_generated.h"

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

    void settings(sdk::Settings& settings) {
        settings.add("texture_extension", texture_extension,
                     "Replaces an image's extension to name its cooked texture; empty keeps the name");
    }

    void build(sdk::BuildContext& context) const {
        const Json root = Json::read(context, context.input());
        root.allow_only({"parameters", "textures"}, "a material");
        flatbuffers::FlatBufferBuilder builder;
        std::vector<Offset<cooked::Parameter>> parameters;
        std::vector<Offset<cooked::TextureSlot>> slots;
        if (const Json* section = root.find("parameters")) {
            sdk::check_each(section->members(), [&](const Json& value) {
                parameters.push_back(parameter(context, builder, value));
            });
        }
        if (const Json* section = root.find("textures")) {
            sdk::check_each(section->members(), [&](const Json& value) {
                const std::string texture = value.reference(texture_extension);
                context.runtime_dependency(texture);
                slots.push_back(
                    cooked::CreateTextureSlotDirect(builder, value.key().c_str(), texture.c_str()));
            });
        }
        const auto format = static_cast<std::uint32_t>(cooked::MaterialVersion::Current);
        cooked::FinishMaterialBuffer(builder,
                                     cooked::CreateMaterialDirect(builder, format, &parameters, &slots));
        context.write(context.output(), builder);
    }
};

}  // namespace
}  // namespace kiln::processors::material

KILN_PLUGIN(kiln::processors::material::Material)
