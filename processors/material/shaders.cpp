#include "processors/material/shaders.hpp"

#include <fmt/core.h>
#include <kiln/extension.hpp>

#include <algorithm>
#include <map>

namespace kiln::processors::material {
namespace {

using sdk::Json;

// What file systems allow.
constexpr std::size_t longest_file_name = 255;

bool is_word(std::string_view text, std::string_view punctuation) {
    return !text.empty() && std::ranges::all_of(text, [&](char letter) {
        return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
               (letter >= '0' && letter <= '9') || punctuation.find(letter) != std::string_view::npos;
    });
}

// One stage's shader, as each generation leaves it.
class Choice {
public:
    void apply(const Json& shader) {
        if (shader.kind() != Json::Kind::object) {
            source_ = shader.kind() == Json::Kind::null ? nullptr : &shader;
            variants_.clear();
            return;
        }
        shader.allow_only({"source", "variants"}, "a shader");
        if (source_ == nullptr || shader.find("source") != nullptr) source_ = &shader.at("source");
        const Json* variants = shader.find("variants");
        if (variants == nullptr) return;
        if (variants->kind() == Json::Kind::object) {
            sdk::check_each(variants->members(), [&](const Json& variant) { change(variant); });
        } else {
            variants_.clear();
            sdk::check_each(variants->items(), [&](const Json& variant) { add(variant); });
        }
    }

    std::string cooked_name(std::string_view stage, std::string_view extension) const {
        if (source_ == nullptr) return {};
        std::string name = stem(stage, extension);
        for (const auto& [variant, value] : variants_)
            name += "+" + variant + (value == "1" ? "" : "=" + value);
        name = sdk::add_extension(name, extension);
        if (name.size() - (name.rfind('/') + 1) > longest_file_name) {
            source_->fail(fmt::format("and its variants make a file name of more than {} bytes: {}",
                                      longest_file_name, name));
        }
        return name;
    }

private:
    // The name up to and including the stage.
    std::string stem(std::string_view stage, std::string_view extension) const {
        std::string name = source_->asset({.shader = std::string(extension)});
        const std::string suffix = sdk::add_extension("", extension);
        if (name.ends_with(std::string(stage) + suffix)) return name.erase(name.size() - suffix.size());
        // One file may hold several stages.
        if (const std::string language = sdk::extension_of(name); language == ".hlsl" || language == ".glsl")
            return sdk::replace_extension(name, stage);
        source_->fail(fmt::format("must name a {0} shader, such as lit{0} or lit{0}.hlsl", stage));
    }

    void add(const Json& item) {
        const std::string& text = item.text();
        const std::size_t equals = text.find('=');
        const std::string name = text.substr(0, equals);
        if (variants_.contains(name)) item.fail(fmt::format("names {} twice", name));
        set(item, name, equals == std::string::npos ? "1" : text.substr(equals + 1));
    }

    void change(const Json& member) {
        const bool flag = member.kind() == Json::Kind::boolean;
        if (member.kind() == Json::Kind::null || (flag && !member.boolean())) {
            variants_.erase(member.key());
        } else {
            set(member, member.key(), flag ? "1" : member.spelling());
        }
    }

    void set(const Json& where, const std::string& name, const std::string& value) {
        if (!is_word(name, "_") || name.front() <= '9')
            where.fail(fmt::format("holds '{}', which is not a macro's name", name));
        if (!is_word(value, "_.-"))
            where.fail(fmt::format("must give {} a value of letters, digits, '_', '.' and '-'", name));
        variants_[name] = value;
    }

    const Json* source_ = nullptr;
    // Sorted, so that materials that list the same variants in any order share a shader.
    std::map<std::string, std::string> variants_;
};

}  // namespace

Shaders choose_shaders(std::span<const Json> lineage, std::string_view extension) {
    Choice vertex;
    Choice pixel;
    for (const Json& material : lineage) {
        const Json* shaders = material.find("shaders");
        if (shaders == nullptr) continue;
        shaders->allow_only({"vertex", "pixel"}, "'shaders'");
        if (const Json* shader = shaders->find("vertex")) vertex.apply(*shader);
        if (const Json* shader = shaders->find("pixel")) pixel.apply(*shader);
    }
    return {vertex.cooked_name(".vert", extension), pixel.cooked_name(".frag", extension)};
}

}  // namespace kiln::processors::material
