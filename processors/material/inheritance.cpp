#include "processors/material/inheritance.hpp"

#include <fmt/format.h>
#include <kiln/extension.hpp>

#include <algorithm>
#include <map>

namespace kiln::processors::material {
namespace {

using sdk::Json;

constexpr std::size_t most_ancestors = 64;

// The source is read even if the cooked name is given: building the parent would pull in the textures
// that the child replaces.
std::string source_of(const sdk::Reader& context, const Json& parent) {
    std::string name = parent.reference();
    const std::string extension = sdk::extension_of(name);
    if (extension == ".json" || extension == sdk::extension_of(parent.where().file)) return name;
    const std::string cooked = parent.reference(sdk::extension_of(context.output()));
    for (const std::string& source :
         {name + ".json", cooked + ".json", sdk::replace_extension(cooked, ".json")}) {
        if (context.exists(source)) return source;
    }
    parent.fail(fmt::format("names '{0}', but there is no '{0}.json'", name));
}

}  // namespace

std::vector<Json> read_lineage(const sdk::Reader& context) {
    std::vector<std::string> names{std::string(context.input())};
    std::vector<Json> lineage;
    for (sdk::Location referrer;;) {
        const Json& material = lineage.emplace_back(Json::read(context, names.back(), referrer));
        material.allow_only({"parent", "parameters", "textures", "shaders"}, "a material");
        const Json* parent = material.find("parent");
        if (parent == nullptr || parent->kind() == Json::Kind::null) break;
        const std::string name = source_of(context, *parent);
        if (const auto first = std::ranges::find(names, name); first != names.end())
            parent->fail(fmt::format("makes a cycle: {} -> {}", fmt::join(first, names.end(), " -> "), name));
        if (names.size() > most_ancestors)
            parent->fail(fmt::format("makes a chain of more than {} parents", most_ancestors));
        names.push_back(name);
        referrer = parent->where();
    }
    std::ranges::reverse(lineage);
    return lineage;
}

std::vector<Json> inherit(const sdk::Context& context, std::span<const Json> lineage,
                          std::string_view section) {
    std::map<std::string_view, const Json*> newest;
    sdk::check_each(lineage, [&](const Json& material) {
        const Json* values = material.find(section);
        if (values == nullptr) return;
        for (const Json& value : values->members()) {
            if (value.kind() != Json::Kind::null) {
                newest[value.key()] = &value;
            } else if (newest.erase(value.key()) == 0 && &material == &lineage.back()) {
                context.warn(fmt::format("'{}' is null, but no parent sets it", value.key()), value.where());
            }
        }
    });
    std::vector<Json> result;
    result.reserve(newest.size());
    for (const auto& [key, value] : newest) result.push_back(*value);
    return result;
}

}  // namespace kiln::processors::material
