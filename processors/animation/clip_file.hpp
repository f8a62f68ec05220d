// Cooks a model's clips to the format of animation.fbs.
#pragma once

#include "processors/animation/notes.hpp"
#include "processors/animation/tracks.hpp"

namespace kiln::processors::animation {

struct ClipOptions {
    Sampling sampling;
    sdk::CookedExtensions extensions;

    void settings(sdk::Settings& settings);
};

struct ClipWriter {
    const sdk::BuildContext& context;
    const ClipOptions& options;
    const Notes& notes;
    const model::Model& model;
    const skeleton::JointTable& table;
    std::string skeleton_name;

    // Also emits the skeleton and the events' assets as runtime dependencies.
    void write(const model::Clip& clip, std::string_view name) const;
    // Writes every clip below a folder output, and returns their names.
    std::vector<std::string> write_all(std::string_view folder) const;
};

}  // namespace kiln::processors::animation
