#include "processors/mesh/import.hpp"

#include "processors/mesh/flatten.hpp"
#include "processors/mesh/project_io.hpp"
#include "processors/mesh/source.hpp"

#include <assimp/BaseImporter.h>
#include <assimp/config.h>
#include <assimp/importerdesc.h>
#include <assimp/postprocess.h>
#include <assimp/scene.h>
#include <assimp/DefaultLogger.hpp>
#include <assimp/Importer.hpp>
#include <kiln/extension.hpp>

#include <set>

namespace kiln::processors::mesh {
namespace {

Source read_source(const sdk::Reader& context) {
    const std::string extension = sdk::extension_of(context.input());
    if (extension == ".obj") return read_obj(context);
    if (extension == ".gltf" || extension == ".glb") return read_gltf(context, extension == ".glb");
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
std::string explained(const std::string& error, const ProjectIo& files) {
    if (files.last_reference().empty() || error.find("byteLength exceeds") == std::string::npos) return error;
    return "'" + files.last_reference() + "' is shorter than the model says";
}

// FBX files choose their own unit and axes. This gives metres with Y up, as in glTF.
aiMatrix4x4 fbx_to_standard(const sdk::Context& context, const aiMetadata& settings) {
    float centimetres = 1;
    settings.Get("UnitScaleFactor", centimetres);
    aiMatrix4x4 matrix(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1);
    const std::array<std::string, 3> keys{"CoordAxis", "UpAxis", "FrontAxis"};
    std::set<std::int32_t> axes;
    for (unsigned row = 0; row < 3; ++row) {
        auto axis = static_cast<std::int32_t>(row);
        std::int32_t sign = 1;
        settings.Get(keys[row], axis);
        settings.Get(keys[row] + "Sign", sign);
        if (axis < 0 || axis > 2 || !axes.insert(axis).second)
            context.fail("the FBX file's axes are invalid");
        matrix[row][axis] = (sign < 0 ? -centimetres : centimetres) / 100;
    }
    return matrix;
}

}  // namespace

Geometry import_model(const sdk::Reader& context, float scale) {
    const Source source = read_source(context);
    if (source.is_empty) return {};

    Assimp::Importer importer;
    keep_only_reader(importer, source.format);
    auto* files = new ProjectIo(context, source.bytes);
    importer.SetIOHandler(files);  // Takes ownership
    for (const char* unused : {AI_CONFIG_IMPORT_FBX_READ_ANIMATIONS, AI_CONFIG_IMPORT_FBX_READ_CAMERAS,
                               AI_CONFIG_IMPORT_FBX_READ_LIGHTS, AI_CONFIG_IMPORT_FBX_READ_TEXTURES}) {
        importer.SetPropertyBool(unused, false);
    }

    const LossLog log;
    const aiScene* scene = importer.ReadFile(files->model_alias(), aiProcess_Triangulate);
    files->rethrow();
    if (scene == nullptr) context.fail(explained(importer.GetErrorString(), *files));
    log.report(context);

    aiMatrix4x4 placement;
    aiMatrix4x4::Scaling(aiVector3D(scale), placement);
    if (source.format == SourceFormat::fbx) placement *= fbx_to_standard(context, *scene->mMetaData);
    Geometry geometry = flatten(*scene, placement);

    // In glTF the material that assimp invents has no name, so there this one is the artist's.
    if (source.format == SourceFormat::obj || source.format == SourceFormat::fbx) {
        for (Part& part : geometry.parts) {
            if (part.material_name == AI_DEFAULT_MATERIAL_NAME) part.material_name.clear();
        }
    }
    return geometry;
}

}  // namespace kiln::processors::mesh
