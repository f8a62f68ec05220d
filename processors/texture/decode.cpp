#include "processors/texture/decode.hpp"

#include <fmt/core.h>

#include <stdexcept>

namespace kiln::processors::texture {

Source decode(std::string_view bytes, std::string_view extension) {
    if (bytes.empty()) throw std::runtime_error("the file is empty");
    if (bytes.starts_with("\x89PNG")) return decode_png(bytes);
    if (bytes.starts_with("\xFF\xD8")) return decode_jpeg(bytes);
    if (bytes.starts_with("8BPS")) return decode_psd(bytes);
    if (bytes.starts_with("#?")) return decode_hdr(bytes);
    if (bytes.starts_with("version https://git-lfs")) {
        throw std::runtime_error("this is a Git LFS pointer, not an image: run `git lfs pull`");
    }
    if (extension == ".tga") return decode_tga(bytes);
    throw std::runtime_error("not a PNG, JPEG, TGA, PSD or Radiance HDR image");
}

Size checked_size(std::uint32_t width, std::uint32_t height) {
    if (width == 0 || height == 0 || width > largest_side || height > largest_side) {
        throw std::runtime_error(fmt::format("the image is {}x{} pixels, but each side must be 1 to {}",
                                             width, height, largest_side));
    }
    return {width, height};
}

}  // namespace kiln::processors::texture
