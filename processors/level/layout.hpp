// Cooks the part of a level that is the same in every language.
#pragma once

#include <kiln/json.hpp>

namespace kiln::processors::level {

struct Extensions : sdk::CookedExtensions {
    std::string material = ".mat";
    std::string skeleton = ".skel";
    std::string animation = ".anim";
    std::string particle = ".particle";
    std::string dialogue = ".dialogue";
};

void write_layout(const sdk::BuildContext& context, const sdk::Json& level, const Extensions& extensions);

}  // namespace kiln::processors::level
