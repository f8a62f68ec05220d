// The `mesh` processor: a model to a FlatBuffer that names cooked materials. See docs/processors/mesh.md.
#include "processors/mesh/import.hpp"
#include "processors/mesh/optimise.hpp"
#include "processors/mesh/positions.hpp"
#include "processors/mesh/serialise.hpp"

#include <kiln/extension.hpp>
#include <kiln/processor.hpp>

#include <set>

namespace kiln::processors::mesh {
namespace {

// Artists must be able to create the file, so this replaces what Windows forbids in a name.
std::string as_path(std::string material_name) {
    const auto is_forbidden = [](char letter) {
        return static_cast<unsigned char>(letter) < ' ' ||
               std::string_view(":*?\"<>|").find(letter) != std::string_view::npos;
    };
    std::ranges::replace_if(material_name, is_forbidden, '_');
    return material_name;
}

struct Mesh {
    static constexpr std::string_view name = "mesh";
    static constexpr unsigned version = 1;
    // assimp can crash on a corrupt file, and its log is global.
    static constexpr bool isolate = true;

    float scale = 1;
    bool positions_only = false;
    bool emit_materials = true;
    std::string material_folder = ".";
    std::string material_extension = ".mat";

    void settings(sdk::Settings& settings) {
        settings.add("scale", scale, "Multiplies every position").between(1e-6, 1e6);
        settings.add("positions_only", positions_only, "Keep only positions and triangles");
        settings.add("emit_materials", emit_materials, "Whether materials become runtime dependencies");
        settings.add(
            "material_folder", material_folder,
            "Where materials are: from the model's folder, or from the project's if it starts with /");
        settings.add("material_extension", material_extension,
                     "Follows a material's name to name its cooked file");
    }

    void build(sdk::BuildContext& context) const {
        Geometry geometry;
        if (positions_only && sdk::extension_of(context.input()) == ".mesh") {
            geometry = read_cooked_shape(context);
        } else {
            geometry = import_model(context, scale);
            if (geometry.parts.empty()) context.warn("the model has no geometry");
            optimise(geometry);
        }
        if (positions_only) geometry = shape_of(geometry);

        std::set<std::string> materials;
        for (Part& part : geometry.parts) {
            if (!emit_materials || part.material_name.empty()) continue;
            part.material = cooked_material(context, part.material_name);
            materials.insert(part.material);
        }
        const flatbuffers::DetachedBuffer buffer = serialise(geometry);
        context.write(context.output(), std::as_bytes(std::span(buffer.data(), buffer.size())));
        for (const std::string& material : materials) context.runtime_dependency(material);
    }

    std::string cooked_material(const sdk::Context& context, const std::string& material_name) const {
        // "./" keeps an empty folder relative, and a name's leading slash from meaning anything.
        const std::string folder = material_folder.ends_with('/') || material_folder.empty()
                                       ? material_folder + "./"
                                       : material_folder + "/";
        return context.resolve(folder + sdk::add_extension(as_path(material_name), material_extension),
                               {context.input()});
    }
};

}  // namespace
}  // namespace kiln::processors::mesh

KILN_PLUGIN(kiln::processors::mesh::Mesh)
