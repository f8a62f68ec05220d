#include "processors/pack/payload.hpp"

#include <zstd.h>

#include <map>
#include <memory>
#include <stdexcept>

namespace kiln::processors::pack {
namespace {

// Enough to keep a few dozen cores busy. The bytes of the pack do not depend on it.
constexpr std::size_t batch_size = 32 << 20;
constexpr std::size_t most_pieces_in_batch = 16384;

// Up to one frame of a member.
struct Piece {
    std::size_t member = 0;
    bool is_first = false;
    std::span<const std::byte> bytes;
    std::span<std::byte> compressed;  // Room for them at first
};

void compress(Piece& piece, int level) {
    thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                    ZSTD_freeCCtx);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, level);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
    const std::size_t size = ZSTD_compress2(context.get(), piece.compressed.data(), piece.compressed.size(),
                                            piece.bytes.data(), piece.bytes.size());
    if (ZSTD_isError(size) != 0) throw std::runtime_error(ZSTD_getErrorName(size));
    piece.compressed = piece.compressed.first(size);
}

class PayloadWriter {
public:
    PayloadWriter(const sdk::BuildContext& context, Output& output, std::span<const sdk::Member> members,
                  const PayloadOptions& options)
        : context_(context),
          output_(output),
          members_(members),
          options_(options),
          placements_(members.size()),
          is_compressed_(members.size()) {}

    std::vector<Placement> write() {
        std::vector<std::size_t> originals;
        std::map<std::pair<std::string, bool>, std::size_t> by_content;
        for (std::size_t i = 0; i < members_.size(); ++i) {
            const sdk::Member& member = members_[i];
            const bool may_compress = options_.level > 0 && !options_.stays_mappable(member.name);
            const auto [original, is_new] =
                by_content.try_emplace({{member.sha256.begin(), member.sha256.end()}, may_compress}, i);
            originals.push_back(original->second);
            is_compressed_[i] = may_compress ? 1 : 0;
            for (std::uint64_t offset = 0; is_new && offset < member.size; offset += frame_size)
                add_piece(i, offset);
        }
        write_batch();
        for (std::size_t i = 0; i < members_.size(); ++i) placements_[i] = placements_[originals[i]];
        return std::move(placements_);
    }

private:
    void add_piece(std::size_t member, std::uint64_t offset) {
        const std::size_t size = std::min<std::uint64_t>(frame_size, members_[member].size - offset);
        const std::size_t room = is_compressed_[member] != 0 ? ZSTD_compressBound(size) : 0;
        if (used_ + size + room > 2 * batch_size || batch_.size() == most_pieces_in_batch) write_batch();
        const std::span bytes(memory_.get() + used_, size);
        context_.read_at(members_[member].source, offset, bytes);
        batch_.push_back({member, offset == 0, bytes, {bytes.data() + size, room}});
        used_ += size + room;
    }

    // A member's first frame decides for all of it: what barely shrinks is of more use mapped.
    void write_batch() {
        compress_pieces(true);
        for (const Piece& piece : batch_) {
            if (piece.is_first && piece.compressed.size() > piece.bytes.size() - piece.bytes.size() / 16)
                is_compressed_[piece.member] = 0;
        }
        compress_pieces(false);

        for (const Piece& piece : batch_) {
            Placement& placement = placements_[piece.member];
            if (piece.is_first) {
                output_.align(options_.alignment);
                placement.offset = output_.size();
            }
            const bool is_compressed = is_compressed_[piece.member] != 0;
            if (is_compressed)
                placement.frames.push_back(static_cast<std::uint32_t>(piece.compressed.size()));
            output_.write(is_compressed ? piece.compressed : piece.bytes);
            placement.stored_size = output_.size() - placement.offset;
        }
        batch_.clear();
        used_ = 0;
    }

    void compress_pieces(bool firsts) {
        std::vector<Piece*> due;
        for (Piece& piece : batch_) {
            if (piece.is_first == firsts && is_compressed_[piece.member] != 0) due.push_back(&piece);
        }
        context_.spread(due.size(), [&](std::size_t index) { compress(*due[index], options_.level); });
    }

    const sdk::BuildContext& context_;
    Output& output_;
    std::span<const sdk::Member> members_;
    const PayloadOptions& options_;
    std::vector<Placement> placements_;
    std::vector<std::uint8_t> is_compressed_;
    // Only the pages that a pack uses are ever touched.
    std::unique_ptr<std::byte[]> memory_ = std::make_unique_for_overwrite<std::byte[]>(2 * batch_size);
    std::size_t used_ = 0;
    std::vector<Piece> batch_;
};

}  // namespace

void Output::write(std::span<const std::byte> bytes) {
    constexpr std::size_t buffer_size = 256 << 10;
    size_ += bytes.size();
    if (buffer_.size() + bytes.size() > buffer_size) flush();
    if (bytes.size() > buffer_size) return context_.write(context_.output(), bytes);
    buffer_.insert(buffer_.end(), bytes.begin(), bytes.end());
}

void Output::align(std::uint32_t alignment) {
    write(std::vector<std::byte>((alignment - size_ % alignment) % alignment));
}

void Output::flush() {
    context_.write(context_.output(), buffer_);
    buffer_.clear();
}

std::vector<Placement> write_payload(const sdk::BuildContext& context, Output& output,
                                     std::span<const sdk::Member> members, const PayloadOptions& options) {
    return PayloadWriter(context, output, members, options).write();
}

}  // namespace kiln::processors::pack
