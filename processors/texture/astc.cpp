// ASTC, by Arm's astcenc. A block's bytes depend only on its own pixels, so strips are encoded apart.
#include "processors/texture/encode.hpp"

#include <astcenc.h>

#include <algorithm>
#include <mutex>
#include <stdexcept>
#include <string>
#include <vector>

namespace kiln::processors::texture {
namespace {

void check(astcenc_error status) {
    if (status != ASTCENC_SUCCESS)
        throw std::runtime_error(std::string("astcenc failed: ") + astcenc_get_error_string(status));
}

// Serves one thread at a time.
struct Compressor {
    Size block;
    Encoding encoding;
    std::unique_ptr<astcenc_context, decltype(&astcenc_context_free)> context;
};

Compressor make_compressor(Size block, Encoding encoding) {
    const float preset = encoding.effort == bc7::Effort::fast     ? ASTCENC_PRE_FAST
                         : encoding.effort == bc7::Effort::normal ? ASTCENC_PRE_MEDIUM
                                                                  : ASTCENC_PRE_THOROUGH;
    const unsigned flags =
        ASTCENC_FLG_SELF_DECOMPRESS_ONLY | (encoding.packed_normals ? ASTCENC_FLG_MAP_NORMAL : 0);
    astcenc_config config{};
    check(astcenc_config_init(encoding.srgb ? ASTCENC_PRF_LDR_SRGB : ASTCENC_PRF_LDR, block.width,
                              block.height, 1, preset, flags, &config));
    astcenc_context* context = nullptr;
    check(astcenc_context_alloc(&config, 1, &context));
    return {block, encoding, {context, astcenc_context_free}};
}

// Making a compressor takes longer than encoding a small texture, so they outlive their actions.
class Pool {
public:
    Compressor take(Size block, Encoding encoding) {
        std::unique_lock lock(mutex_);
        const auto found = std::ranges::find_if(
            idle_, [&](const Compressor& idle) { return idle.block == block && idle.encoding == encoding; });
        if (found == idle_.end()) {
            lock.unlock();
            return make_compressor(block, encoding);
        }
        Compressor compressor = std::move(*found);
        idle_.erase(found);
        return compressor;
    }

    void give_back(Compressor compressor) {
        const std::lock_guard lock(mutex_);
        idle_.push_back(std::move(compressor));
    }

private:
    std::mutex mutex_;
    std::vector<Compressor> idle_;
};

}  // namespace

void encode_astc(const Strip& strip) {
    static Pool pool;
    Compressor compressor = pool.take(strip.block, strip.encoding);
    void* slice = const_cast<Pixel*>(strip.pixels.data());  // Only read
    astcenc_image image{strip.size.width, strip.size.height, 1, ASTCENC_TYPE_U8, &slice};
    constexpr astcenc_swizzle as_is{ASTCENC_SWZ_R, ASTCENC_SWZ_G, ASTCENC_SWZ_B, ASTCENC_SWZ_A};
    check(astcenc_compress_image(compressor.context.get(), &image, &as_is, strip.out.data(), strip.out.size(),
                                 0));
    pool.give_back(std::move(compressor));
}

}  // namespace kiln::processors::texture
