// The materials of FBX and glTF 1 files.
#include "processors/mesh/import/scene.hpp"

namespace kiln::processors::model {
namespace {

using Numbers = Material::Numbers;

struct Slot {
    aiTextureType type;
    const char* name;
    ImageUse use;
};

// Of two with one name, the later wins.
constexpr std::array<Slot, 15> slots{{{aiTextureType_DIFFUSE, "albedo", ImageUse::colour},
                                      {aiTextureType_BASE_COLOR, "albedo", ImageUse::colour},
                                      {aiTextureType_NORMALS, "normal", ImageUse::normal},
                                      {aiTextureType_NORMAL_CAMERA, "normal", ImageUse::normal},
                                      {aiTextureType_EMISSIVE, "emissive", ImageUse::colour},
                                      {aiTextureType_EMISSION_COLOR, "emissive", ImageUse::colour},
                                      {aiTextureType_SPECULAR, "specular", ImageUse::colour},
                                      {aiTextureType_SHININESS, "shininess", ImageUse::data},
                                      {aiTextureType_METALNESS, "metallic", ImageUse::data},
                                      {aiTextureType_DIFFUSE_ROUGHNESS, "roughness", ImageUse::data},
                                      {aiTextureType_LIGHTMAP, "occlusion", ImageUse::data},
                                      {aiTextureType_AMBIENT_OCCLUSION, "occlusion", ImageUse::data},
                                      {aiTextureType_OPACITY, "opacity", ImageUse::data},
                                      {aiTextureType_HEIGHT, "height", ImageUse::data},
                                      {aiTextureType_DISPLACEMENT, "height", ImageUse::data}}};

}  // namespace

Image AssimpMaterials::image_at(const char* path) {
    const aiTexture* texture = scene_.GetEmbeddedTexture(path);
    if (texture == nullptr || texture->mHeight != 0) return {path, std::string(context_.input())};
    std::shared_ptr<const std::string>& bytes = embedded_[texture];
    if (!bytes)
        bytes =
            std::make_shared<std::string>(reinterpret_cast<const char*>(texture->pcData), texture->mWidth);
    return {.path = texture->mFilename.length > 0 ? texture->mFilename.C_Str() : "image", .embedded = bytes};
}

Material AssimpMaterials::read(const aiMaterial& source) {
    Material material;
    const auto add_colour = [&](const char* name, const char* key, unsigned type, unsigned index) {
        if (aiColor3D colour; source.Get(key, type, index, colour) == aiReturn_SUCCESS)
            material.parameters[name] = Numbers{colour.r, colour.g, colour.b};
    };
    const auto add_number = [&](const char* name, const char* key, unsigned type, unsigned index) {
        // assimp makes up a roughness from the shininess, which can come out negative.
        if (float number = 0; source.Get(key, type, index, number) == aiReturn_SUCCESS)
            material.parameters[name] = Numbers{std::max(number, 0.0F)};
    };
    add_colour("albedo", AI_MATKEY_COLOR_DIFFUSE);
    add_colour("albedo", AI_MATKEY_BASE_COLOR);
    add_colour("specular", AI_MATKEY_COLOR_SPECULAR);
    add_colour("emissive", AI_MATKEY_COLOR_EMISSIVE);
    add_number("shininess", AI_MATKEY_SHININESS);
    add_number("metallic", AI_MATKEY_METALLIC_FACTOR);
    add_number("roughness", AI_MATKEY_ROUGHNESS_FACTOR);

    for (const Slot& slot : slots) {
        aiString path;
        if (source.GetTexture(slot.type, 0, &path) != aiReturn_SUCCESS || path.length == 0) continue;
        (material.textures[slot.name] = image_at(path.C_Str())).use = slot.use;
        aiUVTransform uv;
        source.Get(AI_MATKEY_UVTRANSFORM(slot.type, 0), uv);
        if (uv.mScaling == aiVector2D(1, 1) && uv.mTranslation == aiVector2D()) continue;
        material.parameters[slot.name + std::string("_uv_scale")] = Numbers{uv.mScaling.x, uv.mScaling.y};
        material.parameters[slot.name + std::string("_uv_offset")] =
            Numbers{uv.mTranslation.x, 1 - uv.mScaling.y - uv.mTranslation.y};
    }

    // In these formats a texture takes the colour's place, and does not multiply it.
    if (material.textures.contains("emissive")) material.parameters["emissive"] = Numbers{1, 1, 1};
    auto& albedo = std::get<Numbers>(material.parameters["albedo"]);
    if (material.textures.contains("albedo")) albedo.clear();
    albedo.resize(4, 1);
    source.Get(AI_MATKEY_OPACITY, albedo[3]);
    return material;
}

}  // namespace kiln::processors::model
