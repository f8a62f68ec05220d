#include "common/compression.hpp"

#include <zstd.h>

#include <memory>

namespace kiln {

std::optional<std::size_t> compress_into(std::span<char> room, std::string_view bytes) {
    // The quickest level keeps up with a network.
    constexpr int level = 1;
    thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                    ZSTD_freeCCtx);
    const std::size_t size =
        ZSTD_compressCCtx(context.get(), room.data(), room.size(), bytes.data(), bytes.size(), level);
    return ZSTD_isError(size) != 0 ? std::nullopt : std::optional(size);
}

std::string compress(std::string_view bytes) {
    std::string packed(ZSTD_compressBound(bytes.size()), '\0');
    packed.resize(compress_into(packed, bytes).value_or(0));
    return packed;
}

std::optional<std::string> decompress(std::string_view bytes, std::size_t max_size) {
    // The values for "unknown" and "error" are larger than any limit.
    const unsigned long long size = ZSTD_getFrameContentSize(bytes.data(), bytes.size());
    if (size > max_size) return std::nullopt;
    thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                    ZSTD_freeDCtx);
    std::string raw(size, '\0');
    if (ZSTD_decompressDCtx(context.get(), raw.data(), raw.size(), bytes.data(), bytes.size()) != size)
        return std::nullopt;
    return raw;
}

}  // namespace kiln
