// Moves files over a channel. The receiver asks for a few chunks at a time, so memory stays bounded on
// both sides whatever the size, and verifies each file against its digest.
#pragma once

#include "common/file.hpp"
#include "common/transport/channel.hpp"

#include <span>
#include <string>

namespace kiln {

constexpr std::uint32_t chunk_size = 512 * 1024;

// The sender could not provide the bytes that the digest names.
class TransferError : public Error {
public:
    using Error::Error;
};

struct Download {
    Digest digest;
    std::uint64_t size = 0;
    std::string path;                       // Where to create it
    const wire::ChunkT* content = nullptr;  // If it has arrived already
};

// Blocks until all the files are written. Throws a TransferError if the fault is the sender's, and an
// Error if it is local; the caller then removes what was written.
void download(Channel& channel, std::uint64_t run, std::span<const Download> files);

// The sender's side: up to a chunk of the file, compressed if that helps.
wire::ChunkT read_chunk(const File& file, std::uint64_t offset, std::uint32_t size);

}  // namespace kiln
