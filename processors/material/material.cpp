// The `material` processor: JSON to a FlatBuffer that names cooked textures. See docs/processors/material.md.
#include "processors/material/json.hpp"
#include "processors/material/material_generated.h"

#include <fmt/core.h>
#include <kiln/extension.hpp>
#include <kiln/processor.hpp>

#include <charconv>
#include <cmath>
#include <limits>
#include <set>

namespace kiln::processors::material {
namespace {

using flatbuffers::Offset;
using Kind = Json::Kind;

// Boost's own conversion is not exact, so 0.1 and 1e-1 could differ.
std::optional<float> as_float(const std::string& text) {
    double number = 0;
    const char* end = text.data() + text.size();
    const auto result = std::from_chars(text.data(), end, number);
    const bool fits = std::abs(number) <= std::numeric_limits<float>::max();
    if (result.ec != std::errc{} || result.ptr != end || !fits) return std::nullopt;
    return static_cast<float>(number);
}

// Builds one material. It reports every mistake in the file before it fails.
class Writer {
public:
    Writer(const sdk::BuildContext& context, std::string_view texture_extension)
        : context_(context), texture_extension_(texture_extension) {}

    void write(const Json& root) {
        if (root.kind != Kind::object) context_.fail("a material must be a JSON object", place_of(root));
        std::vector<Offset<cooked::Parameter>> parameters;
        std::vector<Offset<cooked::TextureSlot>> slots;
        for (const Json* section : sorted_members(root)) {
            if (section->key == "parameters") {
                for (const Json* value : sorted_members(*section)) parameters.push_back(parameter(*value));
            } else if (section->key == "textures") {
                for (const Json* value : sorted_members(*section)) slots.push_back(slot(*value));
            } else if (section->key != "$schema") {
                refuse(*section, "is not a key of a material: use 'parameters' or 'textures'");
            }
        }
        if (failed_) throw sdk::Stop{};

        const auto version = static_cast<std::uint32_t>(cooked::MaterialVersion::Current);
        cooked::FinishMaterialBuffer(builder_,
                                     cooked::CreateMaterialDirect(builder_, version, &parameters, &slots));
        context_.write(context_.output(),
                       std::as_bytes(std::span(builder_.GetBufferPointer(), builder_.GetSize())));
        for (const std::string& texture : textures_) context_.runtime_dependency(texture);
    }

private:
    sdk::Location place_of(const Json& value) const { return {context_.input(), value.line}; }

    void refuse(const Json& member, std::string_view complaint) {
        context_.error(fmt::format("'{}' {}", member.key, complaint), place_of(member));
        failed_ = true;
    }

    // Sorted so that the order of keys does not affect the bytes.
    std::vector<const Json*> sorted_members(const Json& object) {
        std::vector<const Json*> members;
        if (object.kind != Kind::object) {
            refuse(object, "must be an object");
            return members;
        }
        for (const Json& member : object.children) members.push_back(&member);
        std::ranges::sort(members, {}, &Json::key);
        return members;
    }

    Offset<cooked::Parameter> parameter(const Json& value) {
        using Type = cooked::ParameterType;
        const char* name = value.key.c_str();
        if (value.kind == Kind::boolean) {
            return cooked::CreateParameterDirect(builder_, name, Type::Flag, nullptr, value.text == "true");
        }
        if (value.kind == Kind::string) {
            if (as_float(value.text)) {
                context_.warn(
                    fmt::format("'{}' is stored as text: remove the quotes if it is a number", name),
                    place_of(value));
            }
            return cooked::CreateParameterDirect(builder_, name, Type::Text, nullptr, false,
                                                 value.text.c_str());
        }
        const std::vector<float> list = numbers(value);
        return cooked::CreateParameterDirect(builder_, name, Type::Numbers, &list);
    }

    std::vector<float> numbers(const Json& value) {
        const std::span<const Json> items = value.kind == Kind::array ? value.children : std::span(&value, 1);
        if (items.empty() || items.size() > 16 ||
            std::ranges::any_of(items, [](const Json& item) { return item.kind != Kind::number; })) {
            refuse(value, "must be a number, a list of 1 to 16 numbers, true, false or a string");
            return {};
        }
        std::vector<float> list;
        for (const Json& item : items) {
            const std::optional<float> number = as_float(item.text);
            if (!number) {
                refuse(value, fmt::format("holds {}, which does not fit a 32-bit float", item.text));
                return {};
            }
            list.push_back(*number);
        }
        return list;
    }

    Offset<cooked::TextureSlot> slot(const Json& value) {
        const std::string& path = value.text;
        if (value.kind != Kind::string || path.empty() || path.ends_with('/') || path.ends_with('\\')) {
            refuse(value, "must be the path of an image");
            return {};
        }
        // "art\rock.png" is valid JSON, but holds a carriage return.
        if (std::ranges::any_of(path, [](unsigned char letter) { return letter < ' '; })) {
            refuse(value, R"(holds a control character: write a backslash as \\, or use /)");
            return {};
        }
        std::string texture = context_.resolve(path, place_of(value));
        if (!texture_extension_.empty()) {
            texture = sdk::add_extension(sdk::without_extension(texture), texture_extension_);
        }
        textures_.insert(texture);
        return cooked::CreateTextureSlotDirect(builder_, value.key.c_str(), texture.c_str());
    }

    const sdk::BuildContext& context_;
    std::string_view texture_extension_;
    flatbuffers::FlatBufferBuilder builder_;
    std::set<std::string> textures_;
    bool failed_ = false;
};

struct Material {
    static constexpr std::string_view name = "material";
    static constexpr unsigned version = 1;

    std::string texture_extension = ".dds";

    void settings(sdk::Settings& settings) {
        settings.add("texture_extension", texture_extension,
                     "Replaces an image's extension to name its cooked texture; empty keeps the name");
    }

    void build(sdk::BuildContext& context) const {
        Writer(context, texture_extension).write(read_json(context, context.input()));
    }
};

}  // namespace
}  // namespace kiln::processors::material

KILN_PLUGIN(kiln::processors::material::Material)
