// Reads a file while making sure that the bytes are the ones its digest names, so that an edit during
// a build cannot end up under the wrong key.
#pragma once

#include "common/file.hpp"
#include "common/wire.hpp"

#include <optional>
#include <span>

namespace kiln::vfs {

class VerifiedReader {
public:
    // Throws an Interruption if the file has gone.
    explicit VerifiedReader(const wire::AnswerT& expected);

    const wire::AnswerT& expected() const { return expected_; }

    // Returns false if the file has already proved to be another.
    bool read(std::uint64_t offset, std::span<char> buffer);
    // In place of reading and finishing. Returns whether the copy is right.
    bool copy_to(const File& copy);
    // Whether everything read was right. Call once, last.
    bool finish();

private:
    const wire::AnswerT& expected_;
    File file_;  // None if the bytes came with the answer
    // Only if the stamp cannot vouch for the file. It covers the very bytes that were handed out, for
    // as long as reads are in order.
    std::optional<Hasher> hasher_;
    std::uint64_t hashed_ = 0;
    Stamp opened_;
};

}  // namespace kiln::vfs
