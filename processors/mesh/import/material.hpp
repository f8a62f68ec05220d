// A model's own material, in terms that do not depend on the model's format.
#pragma once

#include "processors/mesh/import/names.hpp"

#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

namespace kiln::processors::model {

enum class ImageUse { colour, data, normal };

struct Image {
    std::string path;  // As the model spells it; for an embedded image, only a hint at a name
    std::string referrer;
    std::shared_ptr<const std::string> embedded;
    ImageUse use = ImageUse::colour;

    bool operator==(const Image&) const = default;
};

struct Material {
    using Numbers = std::vector<float>;

    std::map<std::string, std::variant<Numbers, bool, std::string>> parameters{
        {"albedo", Numbers{1, 1, 1, 1}}};
    std::map<std::string, Image> textures;

    bool operator==(const Material&) const = default;
};

// By name.
using Materials = std::map<std::string, Material>;

// Materials of one name are merged only if they are the same.
struct NamedMaterials {
    // Returns the name that it gets.
    std::string add(const std::string& wanted, const Material& material) {
        if (const auto same = all.find(wanted); same != all.end() && same->second == material) return wanted;
        return all.emplace(names.take(wanted.empty() ? "material" : wanted), material).first->first;
    }

    Materials all;
    UniqueNames names;
};

}  // namespace kiln::processors::model
