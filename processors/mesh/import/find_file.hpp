// Finds the file that a model means by a path from the artist's machine.
#pragma once

#include <kiln/context.hpp>

namespace kiln::processors::model {

// Whether there is such a source, or a rule for it. The action then depends on that, and not on its content.
bool is_available(const sdk::Reader& context, const std::string& name);

// Tries `path` from the folder of `referrer`. Then, from there and from each folder above: ever shorter ends
// of it, and the folders where tools put images. Letter case is ignored, and an image may have changed type.
std::optional<std::string> find_file(const sdk::Reader& context, std::string path, std::string_view referrer);

}  // namespace kiln::processors::model
