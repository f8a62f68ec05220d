// stb is compiled here, not linked, for these options and so that no other user shares its globals.
#include "processors/texture/stb.hpp"

#include <cstdlib>
#include <cstring>
#include <memory>

#define STBI_ONLY_PNG
#define STBI_ONLY_JPEG
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
// A corrupt file must not abort the process, nor bring old heap contents into the output.
#define STBI_ASSERT(condition) static_cast<void>(0)
#define STBI_MALLOC(size) std::calloc(1, size)
#define STBI_REALLOC std::realloc
#define STBI_FREE std::free
#define STB_IMAGE_IMPLEMENTATION
#include <stb/stb_image.h>

#define STB_DXT_IMPLEMENTATION
#include <stb/stb_dxt.h>

namespace kiln::processors::texture {
namespace {

std::optional<Image> load_with(auto load, auto... source) {
    stbi__g_failure_reason = "invalid data";  // Some failures set no reason.
    int width = 0;
    int height = 0;
    const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
        load(source..., &width, &height, nullptr, STBI_rgb_alpha), stbi_image_free);
    if (!pixels) return std::nullopt;
    Image image({static_cast<std::uint32_t>(width), static_cast<std::uint32_t>(height)});
    std::memcpy(image.pixels.data(), pixels.get(), std::span(image.pixels).size_bytes());
    return image;
}

}  // namespace

std::optional<Image> stb_decode(std::string_view bytes) {
    return load_with(stbi_load_from_memory, reinterpret_cast<const stbi_uc*>(bytes.data()),
                     static_cast<int>(bytes.size()));
}

std::optional<Image> stb_decode(StbSource& source) {
    const stbi_io_callbacks callbacks{
        .read =
            [](void* user, char* buffer, int size) {
                const std::span room(buffer, static_cast<std::size_t>(size));
                return static_cast<int>(static_cast<StbSource*>(user)->read(room));
            },
        .skip = [](void* user,
                   int count) { static_cast<StbSource*>(user)->skip(static_cast<std::size_t>(count)); },
        .eof = [](void* user) -> int { return static_cast<StbSource*>(user)->at_end(); }};
    return load_with(stbi_load_from_callbacks, &callbacks, &source);
}

std::string_view stb_failure() {
    return stbi_failure_reason();
}

}  // namespace kiln::processors::texture
