// Does what libsndfile leaves undone: refuses a file with a part missing, and reads free-form tags.
#pragma once

#include "processors/sound/input_file.hpp"

#include <map>
#include <string>

namespace kiln::processors::sound {

// Vorbis comments, with keys in upper case.
using Tags = std::map<std::string, std::string>;

// Throws unless the file is WAV, FLAC or Ogg Vorbis, and whole as far as its framing can tell.
Tags inspect_container(InputFile& file);

}  // namespace kiln::processors::sound
