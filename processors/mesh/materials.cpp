#include "processors/mesh/materials.hpp"

#include "processors/mesh/import/find_file.hpp"

#include <fmt/format.h>
#include <boost/json/serialize.hpp>
#include <kiln/extension.hpp>

namespace kiln::processors::mesh {
namespace {

// Keeps the ordinary rules for images and materials from claiming names inside the folder output.
constexpr std::string_view source_suffix = ".source";

std::string json_text(std::string_view text) {
    return boost::json::serialize(boost::json::string_view(text));
}

// Names lie about what they hold, and glTF's images need have none.
std::string extension_for(const model::Image& image) {
    for (const auto& [start, extension] :
         {std::pair("\x89PNG", ".png"), std::pair("\xFF\xD8", ".jpg"), std::pair("8BPS", ".psd")}) {
        if (image.embedded->starts_with(start)) return extension;
    }
    return sdk::extension_of(image.path);
}

struct ParameterText {
    std::string operator()(bool flag) const { return flag ? "true" : "false"; }
    std::string operator()(const std::string& text) const { return json_text(text); }
    std::string operator()(const model::Material::Numbers& numbers) const {
        return fmt::format("[{}]", fmt::join(numbers, ", "));
    }
};

// What it writes as FOLDER/NAME.source, a `copy` rule shows as IMPORT_FOLDER/MODEL/NAME.
class Exporter {
public:
    Exporter(const sdk::BuildContext& context, const MaterialOptions& options, std::string_view folder)
        : context_(context),
          options_(options),
          folder_(folder),
          shown_folder_(
              context.resolve(
                  fmt::format("/{}/{}", options.import_folder, sdk::without_extension(context.input())), {}) +
              "/") {}

    // Returns its cooked name.
    std::string add(const std::string& name, const model::Material& material) {
        std::vector<std::string> parameters;
        parameters.reserve(material.parameters.size());
        for (const auto& [key, value] : material.parameters)
            parameters.push_back(
                fmt::format("\n    {}: {}", json_text(key), std::visit(ParameterText(), value)));
        std::vector<std::string> textures;
        for (const auto& [slot, image] : material.textures) {
            if (const std::optional<std::string> path = reference_to(image))
                textures.push_back(fmt::format("\n    {}: {}", json_text(slot), json_text("/" + *path)));
        }
        const std::string parent =
            options_.parent.empty()
                ? ""
                : fmt::format("\n  \"parent\": {},",
                              json_text("/" + context_.resolve(options_.parent, {context_.input()})));
        const std::string file =
            sdk::add_extension(material_names_.take(model::as_file_name(name)), options_.extension);
        write(file + ".json",
              fmt::format("{{{}\n  \"parameters\": {{{}\n  }},\n  \"textures\": {{{}\n  }}\n}}\n", parent,
                          fmt::join(parameters, ","), fmt::join(textures, ",")));
        return shown_folder_ + file;
    }

private:
    void write(const std::string& file, std::string_view bytes) const {
        context_.write(fmt::format("{}{}{}", folder_, file, source_suffix), bytes);
    }

    // The suffix ends up in the cooked texture's name, where it chooses the rule.
    std::optional<std::string> reference_to(const model::Image& image) {
        std::optional<std::string> name = image.embedded ? embedded_name(image) : external_name(image);
        if (!name || image.use == model::ImageUse::colour) return name;
        const std::string& suffix =
            image.use == model::ImageUse::normal ? options_.normal_suffix : options_.data_suffix;
        return std::string(*name).insert(sdk::without_extension(*name).size(), suffix);
    }

    std::string embedded_name(const model::Image& image) {
        const auto [known, is_new] = embedded_.try_emplace(image.embedded.get());
        if (is_new) {
            const std::string leaf = image.path.substr(image.path.find_last_of("/\\") + 1);
            known->second =
                image_names_.take(model::as_file_name(model::as_utf8(sdk::without_extension(leaf)))) +
                extension_for(image);
            write(known->second, *image.embedded);
        }
        return shown_folder_ + known->second;
    }

    std::optional<std::string> external_name(const model::Image& image) {
        const auto [known, is_new] = external_.try_emplace({image.path, image.referrer});
        if (is_new) {
            known->second = model::find_file(context_, image.path, image.referrer);
            if (!known->second)
                context_.warn(
                    fmt::format("the image '{}' is not in the project, and is left out", image.path),
                    {image.referrer});
        }
        return known->second;
    }

    const sdk::BuildContext& context_;
    const MaterialOptions& options_;
    std::string_view folder_;
    std::string shown_folder_;
    model::UniqueNames material_names_;
    model::UniqueNames image_names_;
    std::map<const std::string*, std::string> embedded_;
    std::map<std::pair<std::string, std::string>, std::optional<std::string>> external_;
};

std::string artists_name(const sdk::Context& context, const MaterialOptions& options,
                         const std::string& material) {
    // "./" keeps an empty folder relative, and a name's leading slash from meaning anything.
    const std::string folder =
        options.folder + (options.folder.ends_with('/') || options.folder.empty() ? "./" : "/");
    return context.resolve(folder + sdk::add_extension(model::as_path(material), options.extension),
                           {context.input()});
}

}  // namespace

void MaterialOptions::settings(sdk::Settings& settings) {
    settings.add("emit_materials", emit, "Whether materials become runtime dependencies");
    settings.add(
        "material_folder", folder,
        "Where artists' materials are: from the model's folder, or from the project's if it starts with /");
    settings.add("material_extension", extension, "Follows a material's name to name its cooked file");
    settings.add("material_parent", parent,
                 "The parent of a model's own materials, which can give them shaders");
    settings.add("import_folder", import_folder,
                 "Where a copy rule shows a model's own materials and images");
    settings.add("normal_suffix", normal_suffix, "Goes before the extension of a texture that holds normals");
    settings.add("data_suffix", data_suffix, "The same for other textures that are not colour");
}

void link_materials(const sdk::BuildContext& context, const MaterialOptions& options,
                    const model::Materials& own, std::string_view output_folder, std::span<Part> parts) {
    Exporter exporter(context, options, output_folder);
    std::map<std::string, std::string> cooked_names;
    for (Part& part : parts) {
        if (part.material_name.empty()) continue;
        const auto [cooked, is_new] = cooked_names.try_emplace(part.material_name);
        if (is_new) {
            if (options.emit) cooked->second = artists_name(context, options, part.material_name);
            if (!output_folder.empty() && !(options.emit && model::is_available(context, cooked->second)))
                cooked->second = exporter.add(part.material_name, own.at(part.material_name));
            if (options.emit) context.runtime_dependency(cooked->second);
        }
        if (options.emit) part.material = cooked->second;
    }
}

}  // namespace kiln::processors::mesh
