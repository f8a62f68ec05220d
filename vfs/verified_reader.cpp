#include "vfs/verified_reader.hpp"

namespace kiln::vfs {

VerifiedReader::VerifiedReader(const wire::AnswerT& expected)
    : expected_(expected), file_(File::open(expected.path)), opened_(file_.status().stamp) {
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

bool VerifiedReader::finish() {
    if (hasher_) {
        file_.read_pieces([&hasher = *hasher_](std::string_view piece) { hasher.update(piece); }, hashed_);
        if (hasher_->finish() != expected_.digest) return false;
    }
    return file_.status().stamp == opened_;
}

}  // namespace kiln::vfs
