// The action's input, read through assimp and put in cooked space: metres, with Y up.
#pragma once

#include "processors/mesh/import/clip.hpp"
#include "processors/mesh/import/material.hpp"

#include <assimp/scene.h>
#include <kiln/context.hpp>

namespace kiln::processors::model {

struct Node {
    std::string name;  // No other node has it
    std::optional<std::size_t> parent;
    Pose rest;
    Matrix local;     // The same, with any shear
    Matrix geometry;  // From its meshes' own numbers to its space
    std::vector<const aiMesh*> meshes;
};

struct Model {
    float scale = 1;
    double unit = 1;                                 // One of the file's units, in cooked space
    std::shared_ptr<const aiScene> scene;            // Null if the file holds nothing
    std::vector<Node> nodes;                         // Depth first
    std::map<std::string, std::size_t> node_by_key;  // By assimp's name, as in a bone
    std::vector<Clip> clips;
    std::vector<std::string> material_names;  // By assimp's index; empty for no material
    Materials materials;
};

// `with_materials` reads them and their images too, and gives each a name of its own. assimp's log is
// global, so a process may run only one import at a time.
Model import_model(const sdk::Reader& context, float scale, bool with_materials = false);

}  // namespace kiln::processors::model
