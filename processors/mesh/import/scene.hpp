// Turns the pieces of assimp's scene into those of a Model.
#pragma once

#include "processors/mesh/import/model.hpp"
#include "processors/mesh/import/source.hpp"

namespace kiln::processors::model {

// From the file's space to cooked space. The unit goes into every translation, so it scales no joint.
struct Space {
    Matrix axes;
    double unit = 1;
};

std::vector<SourceClip> read_assimp_clips(const aiScene& scene);

// Uses up the source's clips.
void read_nodes_and_clips(Model& model, Source& source, const Space& space);

class AssimpMaterials {
public:
    AssimpMaterials(const sdk::Context& context, const aiScene& scene) : context_(context), scene_(scene) {}

    Material read(const aiMaterial& source);

private:
    Image image_at(const char* path);

    const sdk::Context& context_;
    const aiScene& scene_;
    std::map<const aiTexture*, std::shared_ptr<const std::string>> embedded_;
};

}  // namespace kiln::processors::model
