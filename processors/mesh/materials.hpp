// Names the cooked material of each part, and writes a model's own materials and images for other rules to
// cook.
#pragma once

#include "processors/mesh/geometry.hpp"
#include "processors/mesh/import/material.hpp"

#include <kiln/settings.hpp>

namespace kiln::processors::mesh {

struct MaterialOptions {
    bool emit = true;
    std::string folder = ".";
    std::string extension = ".mat";
    std::string parent;
    std::string import_folder = "imported";
    std::string normal_suffix = ".as-normal";
    std::string data_suffix = ".as-data";

    void settings(sdk::Settings& settings);
};

// Without a folder output, `output_folder` is empty and every material is the artist's to write.
void link_materials(const sdk::BuildContext& context, const MaterialOptions& options,
                    const model::Materials& own, std::string_view output_folder, std::span<Part> parts);

}  // namespace kiln::processors::mesh
