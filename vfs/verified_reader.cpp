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

VerifiedReader::VerifiedReader(const wire::AnswerT& expected) : expected_(expected), opened_{expected.stamp} {
    if (expected.has_bytes) {
        if (expected.bytes.size() != expected.size || digest_of(bytes_in(expected.bytes)) != expected.digest)
            throw changed(expected);
        return;
    }
    file_ = open_expected(expected);
    const FileStatus status = file_.status();
    if (status.has(opened_)) return;
    opened_ = status.stamp;
    hasher_.emplace();
}

bool VerifiedReader::read(std::uint64_t offset, std::span<char> buffer) {
    if (!file_) return bytes_in(expected_.bytes).copy(buffer.data(), buffer.size(), offset) == buffer.size();
    if (file_.read_at(offset, buffer) != buffer.size()) return false;
    if (hasher_ && offset == hashed_) {
        hasher_->update(bytes_in(buffer));
        hashed_ += buffer.size();
    }
    return true;
}

bool VerifiedReader::copy_to(const File& copy) {
    constexpr std::uint64_t worth_cloning = 1 << 20;
    if (!file_) {
        copy.write(bytes_in(expected_.bytes));
    } else if (hasher_ || expected_.size < worth_cloning || !copy.clone_from(file_)) {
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
    return !file_ || file_.status().has(opened_);
}

}  // namespace kiln::vfs
