#include "vfs/runtime/pack_reader.hpp"

#include <zstd.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <numeric>

namespace kiln::runtime {
namespace {

constexpr std::uint32_t max_frame_size = 64 << 20;

template <class T>
T load_at(std::string_view bytes, std::size_t offset) {
    T value;
    std::memcpy(static_cast<void*>(&value), bytes.data() + offset, sizeof value);
    return value;
}

bool has_magic(const pack::Signature& signature) {
    return signature.magic() == static_cast<std::uint32_t>(pack::Constant::Magic);
}

std::uint64_t stored_size(const pack::Entry& entry) {
    if (entry.frames() == nullptr) return entry.size();
    return std::accumulate(entry.frames()->begin(), entry.frames()->end(), std::uint64_t{0});
}

bool is_sound(const pack::Entry& entry, std::uint64_t data_size, std::uint32_t frame_size) {
    if (entry.offset() > data_size || stored_size(entry) > data_size - entry.offset()) return false;
    const bool has_right_frames =
        entry.frames() == nullptr ||
        (entry.size() > 0 && entry.frames()->size() == (entry.size() - 1) / frame_size + 1);
    return has_right_frames && entry.sha256()->size() == 32;
}

}  // namespace

bool PackReader::is_pack(std::string_view bytes) {
    return bytes.size() >= sizeof(pack::Signature) && has_magic(load_at<pack::Signature>(bytes, 0));
}

PackReader::PackReader(std::string_view bytes) : bytes_(bytes) {
    if (!is_pack(bytes)) throw PackError("not a pack");
    const std::uint32_t version = load_at<pack::Signature>(bytes, 0).version();
    if (version != static_cast<std::uint32_t>(pack::Constant::Version))
        throw PackError("a pack of version " + std::to_string(version) + ", which needs a newer Kiln");
    const std::size_t end = bytes.size() - std::min(bytes.size(), sizeof(pack::Footer));
    const auto footer = end > 0 ? load_at<pack::Footer>(bytes, end) : pack::Footer();
    if (!has_magic(footer.signature())) throw PackError("the pack is cut short");

    const auto refuse = [] { throw PackError("the pack's index is damaged"); };
    if (footer.index_offset() > end || footer.index_offset() % 8 != 0 ||
        footer.index_size() >
            std::min<std::size_t>(end - footer.index_offset(), FLATBUFFERS_MAX_BUFFER_SIZE - 1))
        refuse();
    const auto* start = reinterpret_cast<const std::uint8_t*>(bytes.data() + footer.index_offset());
    constexpr flatbuffers::uoffset_t max_depth = 4;
    flatbuffers::Verifier verifier(start, footer.index_size(), max_depth,
                                   static_cast<flatbuffers::uoffset_t>(footer.index_size() / 8));
    if (!pack::VerifyIndexBuffer(verifier)) refuse();
    index_ = pack::GetIndex(start);
    if (index_->frame_size() == 0 || index_->frame_size() > max_frame_size) refuse();
    for (const pack::Entry* entry : *index_->entries()) {
        if (!is_sound(*entry, footer.index_offset(), index_->frame_size())) refuse();
    }
}

std::string_view PackReader::stored_bytes(const pack::Entry& entry) const {
    return bytes_.substr(entry.offset(), stored_size(entry));
}

void PackReader::read(const pack::Entry& entry, const std::function<void(std::string_view)>& sink) const {
    std::string_view stored = stored_bytes(entry);
    if (entry.frames() == nullptr) return sink(stored);
    thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                    ZSTD_freeDCtx);
    std::uint64_t left = entry.size();
    const auto piece =
        std::make_unique_for_overwrite<char[]>(std::min<std::uint64_t>(left, index_->frame_size()));
    for (const std::uint32_t frame : *entry.frames()) {
        const std::size_t size = std::min<std::uint64_t>(left, index_->frame_size());
        if (ZSTD_decompressDCtx(context.get(), piece.get(), size, stored.data(), frame) != size)
            throw PackError("the entry '" + entry.name()->str() + "' is damaged");
        sink({piece.get(), size});
        stored.remove_prefix(frame);
        left -= size;
    }
}

}  // namespace kiln::runtime
