// Checks a model's file for what assimp would misread without a word, and readies it for assimp.
#pragma once

#include <kiln/context.hpp>

#include <string>

namespace kiln::processors::mesh {

enum class SourceFormat { obj, gltf1, gltf2, fbx };

struct Source {
    SourceFormat format;
    std::string bytes;
    bool is_empty = false;  // Valid, but with so little in it that assimp would refuse it
};

// Each reads the action's input, and fails the action if that is faulty.
Source read_obj(const sdk::Reader& context);
Source read_gltf(const sdk::Reader& context, bool binary);

}  // namespace kiln::processors::mesh
