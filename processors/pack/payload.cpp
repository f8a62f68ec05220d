#include "processors/pack/payload.hpp"

#include <zstd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <stdexcept>

namespace kiln::processors::pack {
namespace {

// Enough to keep a few dozen cores busy. The bytes of the pack do not depend on it.
constexpr std::size_t batch_size = 32 << 20;
constexpr std::size_t most_pieces_in_batch = 16384;
// Small pieces go to a core together, since one alone takes only microseconds.
constexpr std::size_t task_size = 64 << 10;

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
        for (std::size_t i = 0; i < members_.size(); ++i)
            is_compressed_[i] = options_.level > 0 && !options_.stays_mappable(members_[i].name) ? 1 : 0;
        const std::vector<std::size_t> originals = find_originals();
        for (std::size_t i = 0; i < members_.size(); ++i) {
            for (std::uint64_t offset = 0; originals[i] == i && offset < members_[i].size;
                 offset += frame_size)
                add_piece(i, offset);
        }
        write_batch();
        for (std::size_t i = 0; i < members_.size(); ++i) placements_[i] = placements_[originals[i]];
        return std::move(placements_);
    }

private:
    // For each member, the first that is stored as the same bytes.
    std::vector<std::size_t> find_originals() const {
        using Content = std::pair<std::array<std::uint64_t, 4>, std::uint8_t>;
        std::vector<std::pair<Content, std::size_t>> sorted(members_.size());
        for (std::size_t i = 0; i < members_.size(); ++i) {
            sorted[i] = {{{}, is_compressed_[i]}, i};
            std::memcpy(sorted[i].first.first.data(), members_[i].sha256.data(), members_[i].sha256.size());
        }
        std::ranges::sort(sorted);
        std::vector<std::size_t> originals(members_.size());
        for (std::size_t i = 0, first = 0; i < sorted.size(); ++i) {
            if (sorted[i].first != sorted[first].first) first = i;
            originals[sorted[i].second] = sorted[first].second;
        }
        return originals;
    }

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
        std::vector<std::vector<Piece*>> tasks;
        std::size_t filled = task_size;
        for (Piece& piece : batch_) {
            if (piece.is_first != firsts || is_compressed_[piece.member] == 0) continue;
            if (filled >= task_size) {
                tasks.emplace_back();
                filled = 0;
            }
            tasks.back().push_back(&piece);
            filled += piece.bytes.size();
        }
        context_.spread(tasks.size(), [&](std::size_t index) {
            for (Piece* piece : tasks[index]) compress(*piece, options_.level);
        });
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
