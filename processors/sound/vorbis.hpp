// Reads Ogg Vorbis packet by packet. libsndfile would pass over damage, and drop the start of a sound
// whose first packets share a page with its headers, as those of some older encoders do.
#pragma once

#include "processors/sound/input_file.hpp"

#include <functional>
#include <span>
#include <string>

namespace kiln::processors::sound {

// Returns the comment header, less its signature. Throws unless the file is one whole Vorbis stream.
std::string check_vorbis(InputFile& file);

// Passes the whole sound to `take` as interleaved samples, in blocks of `block_frames` or more but for the
// last.
void decode_vorbis(InputFile& file, std::size_t block_frames,
                   const std::function<void(std::span<const float>)>& take);

}  // namespace kiln::processors::sound
