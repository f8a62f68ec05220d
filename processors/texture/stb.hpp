// Runs stb's PNG and JPEG decoders. They trust a file too much, so callers check its structure first.
#pragma once

#include "processors/texture/image.hpp"

#include <optional>
#include <span>
#include <string_view>

namespace kiln::processors::texture {

// Feeds stb a file.
class StbSource {
public:
    virtual ~StbSource() = default;
    // Returns how many bytes it gave, which is 0 only at the end.
    virtual std::size_t read(std::span<char> buffer) = 0;
    virtual void skip(std::size_t count) = 0;
    virtual bool at_end() = 0;
};

std::optional<Image> stb_decode(std::string_view bytes);
std::optional<Image> stb_decode(StbSource& source);

// Why this thread's last decoding failed.
std::string_view stb_failure();

}  // namespace kiln::processors::texture
