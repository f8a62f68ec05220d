// Checks a model's file for what assimp would misread without a word, readies it for assimp, and reads
// what assimp would lose.
#pragma once

#include "processors/mesh/import/clip.hpp"
#include "processors/mesh/import/material.hpp"
#include "processors/mesh/import/project_io.hpp"

#include <kiln/context.hpp>

#include <string>

namespace kiln::processors::model {

enum class SourceFormat { obj, gltf1, gltf2, fbx };

// A node is named for assimp by its index among these.
struct GltfNode {
    std::string name;
    std::optional<Pose> rest;  // Unless it has a matrix
};

// Its channels are by assimp's name for a node, in the file's own units.
struct SourceClip {
    std::string name;
    double duration = 0;
    std::map<std::string, Channel> channels;
};

struct Source {
    SourceFormat format;
    std::string bytes;
    bool is_empty = false;       // Valid, but with so little in it that assimp would refuse it
    bool has_draco_rgb = false;  // Colours that only assimp can decode, and to which it gives no opacity
    Materials materials;
    std::vector<GltfNode> nodes;
    std::vector<SourceClip> clips;
};

// Each reads the action's input, and fails the action if that is faulty.
Source read_obj(const sdk::Reader& context, bool with_materials);
Source read_gltf(const sdk::Reader& context, ModelFiles& files, bool with_materials);

// Adds those of an MTL file.
void read_mtl(const sdk::Reader& context, const std::string& name, Materials& materials);

}  // namespace kiln::processors::model
