#include "processors/mesh/import/model.hpp"

#include "processors/mesh/import/scene.hpp"

#include <assimp/BaseImporter.h>
#include <assimp/config.h>
#include <assimp/importerdesc.h>
#include <assimp/postprocess.h>
#include <assimp/scene.h>
#include <assimp/DefaultLogger.hpp>
#include <assimp/Importer.hpp>
#include <kiln/extension.hpp>

#include <set>

namespace kiln::processors::model {
namespace {

Source read_source(const sdk::Reader& context, ModelFiles& files, bool with_materials) {
    const std::string extension = sdk::extension_of(context.input());
    if (extension == ".obj") return read_obj(context, with_materials);
    if (extension == ".gltf" || extension == ".glb") return read_gltf(context, files, with_materials);
    if (extension == ".fbx") return {SourceFormat::fbx, context.read_text(context.input())};
    context.fail("a model's name must end in .obj, .gltf, .glb or .fbx");
}

// Otherwise assimp offers a damaged file to every reader it has, and the real cause is lost.
void keep_only_reader(Assimp::Importer& importer, SourceFormat format) {
    constexpr std::array<std::string_view, 4> readers{"Wavefront Object Importer", "glTF Importer",
                                                      "glTF2 Importer", "Autodesk FBX Importer"};
    for (std::size_t index = importer.GetImporterCount(); index-- > 0;) {
        Assimp::BaseImporter* reader = importer.GetImporter(index);
        if (reader->GetInfo()->mName == readers[static_cast<std::size_t>(format)]) continue;
        importer.UnregisterLoader(reader);
        delete reader;
    }
}

// While it lives, collects assimp's warnings that it left out geometry, which it reports nowhere else.
class LossLog {
public:
    LossLog() { Assimp::DefaultLogger::set(new Listener(losses_)); }
    ~LossLog() { Assimp::DefaultLogger::kill(); }
    LossLog(const LossLog&) = delete;
    LossLog& operator=(const LossLog&) = delete;

    void report(const sdk::Context& context) const {
        for (const std::string& loss : losses_) {
            if (loss.find("out-of-range") != std::string::npos) {
                context.fail("a face refers to a vertex that does not exist");
            }
            context.warn(loss);
        }
    }

private:
    struct Listener final : Assimp::NullLogger {
        explicit Listener(std::set<std::string>& target) : losses(target) {}

        void OnWarn(const char* text) override {
            const std::string_view message = text;
            if (message.ends_with("were dropped.") ||
                message.find("does not match the vertex count") != std::string_view::npos) {
                losses.emplace(message);
            }
        }

        std::set<std::string>& losses;
    };

    std::set<std::string> losses_;
};

// assimp does not say which buffer is too short.
std::string explained(const std::string& error, const ModelFiles& files) {
    if (files.last_reference().empty() || error.find("byteLength exceeds") == std::string::npos) return error;
    return "'" + files.last_reference() + "' is shorter than the model says";
}

// FBX files choose their own unit and axes. This gives metres with Y up, as in glTF.
Space fbx_space(const sdk::Context& context, const aiMetadata& settings) {
    float centimetres = 1;
    settings.Get("UnitScaleFactor", centimetres);
    if (!(centimetres > 0)) context.fail("the FBX file's unit is invalid");
    Matrix matrix(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1);
    const std::array<std::string, 3> keys{"CoordAxis", "UpAxis", "FrontAxis"};
    std::set<std::int32_t> axes;
    for (unsigned row = 0; row < 3; ++row) {
        auto axis = static_cast<std::int32_t>(row);
        std::int32_t sign = 1;
        settings.Get(keys[row], axis);
        settings.Get(keys[row] + "Sign", sign);
        if (axis < 0 || axis > 2 || !axes.insert(axis).second)
            context.fail("the FBX file's axes are invalid");
        matrix[row][axis] = sign < 0 ? -1 : 1;
    }
    return {matrix, centimetres / 100.0};
}

void make_rgb_opaque(const aiScene& scene) {
    for (aiMesh* mesh : std::span(scene.mMeshes, scene.mNumMeshes)) {
        const std::span colours(mesh->mColors[0], mesh->HasVertexColors(0) ? mesh->mNumVertices : 0);
        if (std::ranges::any_of(colours, [](const aiColor4D& colour) { return colour.a != 0; })) continue;
        for (aiColor4D& colour : colours) colour.a = 1;
    }
}

void name_materials(const sdk::Context& context, Model& model, Source& source, bool with_materials) {
    // In glTF the material that assimp invents has no name, so there this one is the artist's.
    const bool has_default = source.format == SourceFormat::obj || source.format == SourceFormat::fbx;
    const bool is_read_by_assimp = source.format == SourceFormat::gltf1 || source.format == SourceFormat::fbx;
    AssimpMaterials reader(context, *model.scene);
    NamedMaterials materials;
    for (const aiMaterial* material : std::span(model.scene->mMaterials, model.scene->mNumMaterials)) {
        std::string name = as_utf8(material->GetName().C_Str());
        if (has_default && name == AI_DEFAULT_MATERIAL_NAME) {
            name.clear();
        } else if (with_materials && is_read_by_assimp) {
            name = materials.add(name, reader.read(*material));
        }
        model.material_names.push_back(name);
    }
    model.materials = std::move(is_read_by_assimp ? materials.all : source.materials);
}

}  // namespace

Model import_model(const sdk::Reader& context, float scale, bool with_materials) {
    ModelFiles files(context);
    Source source = read_source(context, files, with_materials);
    Model model{.scale = scale};
    if (source.is_empty) return model;

    const auto importer = std::make_shared<Assimp::Importer>();
    keep_only_reader(*importer, source.format);
    auto* io = new ProjectIo(files);
    importer->SetIOHandler(io);  // Takes ownership
    importer->SetPropertyBool(AI_CONFIG_IMPORT_FBX_READ_CAMERAS, false);
    importer->SetPropertyBool(AI_CONFIG_IMPORT_FBX_READ_LIGHTS, false);
    importer->SetPropertyBool(AI_CONFIG_IMPORT_FBX_READ_TEXTURES, with_materials);
    // A joint that no vertex uses may still hold a sword.
    importer->SetPropertyBool(AI_CONFIG_IMPORT_REMOVE_EMPTY_BONES, false);

    const LossLog log;
    const std::string extension =
        source.format == SourceFormat::gltf2 ? ".gltf" : sdk::extension_of(context.input());
    const aiScene* scene =
        importer->ReadFile(files.add(std::move(source.bytes), extension), aiProcess_Triangulate);
    io->rethrow();
    if (scene == nullptr) context.fail(explained(importer->GetErrorString(), files));
    log.report(context);
    if (source.has_draco_rgb) make_rgb_opaque(*scene);
    model.scene = {importer, scene};

    Space space = source.format == SourceFormat::fbx ? fbx_space(context, *scene->mMetaData) : Space{};
    space.unit *= scale;
    if (source.format != SourceFormat::gltf2) source.clips = read_assimp_clips(*scene);
    read_nodes_and_clips(model, source, space);
    name_materials(context, model, source, with_materials);
    return model;
}

}  // namespace kiln::processors::model
