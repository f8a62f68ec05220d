// Cooks one language of a level's dialogue.
#pragma once

#include <kiln/json.hpp>

namespace kiln::processors::level {

void write_dialogue(const sdk::BuildContext& context, const sdk::Json& level, const std::string& language,
                    std::string_view sound_extension);

}  // namespace kiln::processors::level
