#include "vfs/verified_reader.hpp"

#include "vfs/interruption.hpp"

namespace kiln::vfs {
namespace {

File open_expected(const wire::AnswerT& expected) {
    try {
        return File::open(expected.path);
    } catch (const Error&) {
        if (!status_of(expected.path.c_str())) throw changed(expected);
        throw;
    }
}

}  // namespace

VerifiedReader::VerifiedReader(const wire::AnswerT& expected)
    : expected_(expected), file_(open_expected(expected)), opened_(file_.status().stamp) {
    if (opened_ != Stamp{expected.stamp}) hasher_.emplace();
}

bool VerifiedReader::read(std::uint64_t offset, std::span<char> buffer) {
    if (file_.read_at(offset, buffer) != buffer.size()) return false;
    if (hasher_ && offset == hashed_) {
        hasher_->update(bytes_in(buffer));
        hashed_ += buffer.size();
    }
    return true;
}

bool VerifiedReader::copy_to(const File& copy) {
    constexpr std::uint64_t worth_cloning = 1 << 20;
    if (hasher_ || expected_.size < worth_cloning || !copy.clone_from(file_)) {
        file_.read_pieces([&](std::string_view piece) {
            if (hasher_) hasher_->update(piece);
            hashed_ += piece.size();
            copy.write(piece);
        });
    }
    return finish();
}

bool VerifiedReader::finish() {
    if (hasher_) {
        file_.read_pieces([&hasher = *hasher_](std::string_view piece) { hasher.update(piece); }, hashed_);
        if (hasher_->finish() != expected_.digest) return false;
    }
    return file_.status().stamp == opened_;
}

}  // namespace kiln::vfs
