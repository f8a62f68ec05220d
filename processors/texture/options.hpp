// The settings that a rule gives and a profile may override, and the search for that profile.
#pragma once

#include "processors/texture/image.hpp"

#include <kiln/settings.hpp>

#include <string>

namespace kiln::processors::texture {

struct Options {
    std::string format = "bc3";
    std::string quality = "normal";
    bool mips = true;
    std::uint32_t max_size = largest_side;
    bool srgb = true;
    std::string alpha = "opacity";
    double alpha_cutoff = 0;
    bool normal_map = false;
    std::string normal_format = "same";
    bool flip_green = false;
    bool pack_normals = false;
    bool keep_hdr = true;

    void declare(sdk::Settings& settings);
};

// Applies the input's profile, if it has one. Each place looked at becomes a dependency, and no other.
Options with_profile(const sdk::Reader& context, const Options& rule, std::string_view profile_name,
                     std::string_view platform);

}  // namespace kiln::processors::texture
