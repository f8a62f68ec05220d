// The `mesh` processor: a model to a FlatBuffer, and to a folder of all else in it. See
// docs/processors/mesh.md.
#include "processors/animation/clip_file.hpp"
#include "processors/mesh/flatten.hpp"
#include "processors/mesh/materials.hpp"
#include "processors/mesh/optimise.hpp"
#include "processors/mesh/positions.hpp"
#include "processors/mesh/serialise.hpp"
#include "processors/mesh/tangents.hpp"

#include <fmt/core.h>
#include <kiln/extension.hpp>
#include <kiln/processor.hpp>

namespace kiln::processors::mesh {
namespace {

struct Outputs {
    std::string mesh;
    std::string folder;  // Empty if there is none
};

Outputs outputs_of(const sdk::Context& context) {
    Outputs outputs;
    for (const std::string& name : context.outputs()) {
        std::string& place = name.ends_with('/') ? outputs.folder : outputs.mesh;
        if (!place.empty()) context.fail("a `mesh` rule's outputs are one file, one folder, or one of each");
        place = name;
    }
    if (outputs.mesh.empty()) outputs.mesh = outputs.folder + "model.mesh";
    return outputs;
}

// Makes the vertices' joints those of `table`, which may come from another file.
void bind_to(const sdk::Context& context, Geometry& geometry, const skeleton::JointTable& own,
             const skeleton::JointTable& table) {
    if (table.scale != own.scale)
        context.fail(fmt::format("`scale` is {}, but '{}' was cooked with {}", own.scale, geometry.skeleton,
                                 table.scale));
    for (const skeleton::Joint& joint : table.joints) geometry.inverse_binds.push_back(joint.inverse_bind);
    const std::map<std::string, std::size_t> by_name = table.by_name();
    std::vector<std::optional<std::uint16_t>> matches(own.joints.size());
    for (std::size_t index = 0; index < matches.size(); ++index) {
        const auto match = by_name.find(own.joints[index].name);
        if (match == by_name.end()) continue;
        matches[index] = static_cast<std::uint16_t>(match->second);
        geometry.inverse_binds[match->second] = own.joints[index].inverse_bind;
    }
    for (Vertex& vertex : geometry.vertices) {
        for (std::size_t i = 0; i < vertex.joints.size() && vertex.weights[i] > 0; ++i) {
            const std::optional<std::uint16_t> match = matches[vertex.joints[i]];
            if (!match)
                context.fail(fmt::format("'{}' has no joint '{}'", geometry.skeleton,
                                         own.joints[vertex.joints[i]].name));
            vertex.joints[i] = *match;
        }
    }
}

struct Mesh {
    static constexpr std::string_view name = "mesh";
    static constexpr unsigned version = 1;
    // assimp can crash on a corrupt file, and its log is global.
    static constexpr bool isolate = true;

    float scale = 1;
    bool positions_only = false;
    bool quantise = false;
    std::string skeleton;
    FlattenOptions flattening;
    LodOptions lods;
    MaterialOptions materials;
    animation::ClipOptions clips;

    void settings(sdk::Settings& settings) {
        settings.add("scale", scale, "Multiplies every position").between(1e-6, 1e6);
        settings.add("positions_only", positions_only, "Whether to keep only positions and triangles");
        settings.add("tangents", flattening.tangents, "Whether a mesh with UVs gets tangents");
        settings.add("quantise", quantise, "Whether to store vertices in fewer bits");
        settings.add("triangle_limit", flattening.triangle_limit, "A model with more triangles fails")
            .between(0, max_triangles);
        settings.add("lods", lods.count, "How many simpler levels of detail to add, at most").between(0, 16);
        settings.add("lod_ratio", lods.ratio, "The share of its triangles that a level passes to the next")
            .between(0.01, 0.95);
        settings.add("lod_error", lods.error, "How far a level may stray, as a share of the mesh's size")
            .between(0, 1);
        settings.add("skinning", flattening.skinning,
                     "Whether a skinned or animated model gets joints and weights");
        settings.add("skeleton", skeleton,
                     "A cooked skeleton whose joints to use, instead of the model's own");
        materials.settings(settings);
        clips.settings(settings);
    }

    void build(sdk::BuildContext& context) const {
        const Outputs outputs = outputs_of(context);
        Geometry geometry = positions_only ? shape_of(read_shape(context)) : cook(context, outputs.folder);
        write_mesh(context, outputs.mesh, geometry, quantise && !positions_only);
    }

    Geometry read_shape(const sdk::Reader& context) const {
        if (sdk::extension_of(context.input()) == ".mesh") return read_cooked_shape(context);
        const model::Model model = model::import_model(context, scale);
        return flatten(context, model, skeleton::rig_of(model), {false, false, flattening.triangle_limit});
    }

    Geometry cook(const sdk::BuildContext& context, const std::string& folder) const {
        Geometry geometry = import_geometry(context, folder);
        if (flattening.tangents && geometry.has_uvs[0]) add_tangents(geometry);
        optimise(context, geometry, lods);
        return geometry;
    }

    // Does all that needs the imported model, whose memory is then free for the rest.
    Geometry import_geometry(const sdk::BuildContext& context, const std::string& folder) const {
        const model::Model model = model::import_model(context, scale, !folder.empty());
        const skeleton::Rig rig = skeleton::rig_of(model);
        FlattenOptions options = flattening;
        options.skinning &= rig.moves;
        Geometry geometry = flatten(context, model, rig, options);
        if (geometry.parts.empty() && (!options.skinning || folder.empty()))
            context.warn("the model has no geometry");
        link_materials(context, materials, model.materials, folder, geometry.parts);
        if (options.skinning) add_skeleton_and_clips(context, model, rig.table, folder, geometry);
        return geometry;
    }

    void add_skeleton_and_clips(const sdk::BuildContext& context, const model::Model& model,
                                const skeleton::JointTable& own, const std::string& folder,
                                Geometry& geometry) const {
        const animation::Notes notes(context);
        geometry.skeleton = notes.skeleton(skeleton);
        const skeleton::JointTable table =
            geometry.skeleton.empty()
                ? own
                : skeleton::read_skeleton(context, geometry.skeleton, notes.skeleton_place());
        bind_to(context, geometry, own, table);
        if (!folder.empty()) {
            if (geometry.skeleton.empty())
                write_skeleton(context, geometry.skeleton = folder + "model.skel", own);
            geometry.clips =
                animation::ClipWriter{context, clips, notes, model, table, geometry.skeleton}.write_all(
                    folder);
        }
        if (!geometry.skeleton.empty()) context.runtime_dependency(geometry.skeleton);
        for (const std::string& clip : geometry.clips) context.runtime_dependency(clip);
    }
};

}  // namespace
}  // namespace kiln::processors::mesh

KILN_PLUGIN(kiln::processors::mesh::Mesh)
