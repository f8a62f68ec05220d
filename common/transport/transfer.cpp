#include "common/transport/transfer.hpp"

#include "common/compression.hpp"
#include "common/file.hpp"

#include <deque>

namespace kiln {
namespace {

constexpr std::size_t max_bytes_in_flight = 8 * std::size_t{chunk_size};
constexpr std::size_t max_requests_in_flight = 256;

std::uint32_t size_of_chunk(const Download& file, std::uint64_t offset) {
    return static_cast<std::uint32_t>(std::min<std::uint64_t>(chunk_size, file.size - offset));
}

// Keeps requests for the next chunks in flight, across files.
class ChunkStream {
public:
    ChunkStream(Channel& channel, std::uint64_t run, std::span<const Download> files)
        : channel_(channel), run_(run), unrequested_(files) {}

    wire::ChunkT next(std::uint32_t size) {
        request_more();
        wire::Message reply = in_flight_.front().get();
        in_flight_.pop_front();
        bytes_in_flight_ -= size;
        try {
            return wire::expect<wire::ChunkT>(std::move(reply));
        } catch (const Error& error) {
            throw TransferError("{}", error.what());
        }
    }

private:
    void request_more() {
        while (!unrequested_.empty() && bytes_in_flight_ < max_bytes_in_flight &&
               in_flight_.size() < max_requests_in_flight) {
            const Download& file = unrequested_.front();
            if (offset_ == file.size || file.content != nullptr) {
                unrequested_ = unrequested_.subspan(1);
                offset_ = 0;
                continue;
            }
            wire::ReadT read;
            read.run = run_;
            read.digest = file.digest;
            read.offset = offset_;
            read.size = size_of_chunk(file, offset_);
            offset_ += read.size;
            bytes_in_flight_ += read.size;
            in_flight_.push_back(channel_.call(wire::message(read)));
        }
    }

    Channel& channel_;
    std::uint64_t run_;
    std::span<const Download> unrequested_;
    std::uint64_t offset_ = 0;
    std::deque<std::future<wire::Message>> in_flight_;
    std::size_t bytes_in_flight_ = 0;
};

// The result is valid while `chunk` and `buffer` are.
std::string_view decode(const wire::ChunkT& chunk, std::uint32_t size, std::string& buffer) {
    if (!chunk.compressed) {
        if (chunk.bytes.size() == size) return bytes_in(chunk.bytes);
    } else if (std::optional<std::string> raw = decompress(bytes_in(chunk.bytes), size);
               raw && raw->size() == size) {
        return buffer = std::move(*raw);
    }
    throw TransferError("a file arrived with the wrong size");
}

}  // namespace

void download(Channel& channel, std::uint64_t run, std::span<const Download> files) {
    ChunkStream stream(channel, run, files);
    std::string buffer;
    for (const Download& wanted : files) {
        File file = File::create(wanted.path);
        Hasher hasher;
        for (std::uint64_t offset = 0; offset < wanted.size; offset += chunk_size) {
            const std::uint32_t size = size_of_chunk(wanted, offset);
            const wire::ChunkT fetched = wanted.content != nullptr ? wire::ChunkT() : stream.next(size);
            const std::string_view bytes =
                decode(wanted.content != nullptr ? *wanted.content : fetched, size, buffer);
            hasher.update(bytes);
            file.write(bytes);
        }
        if (hasher.finish() != wanted.digest) throw TransferError("a file arrived with the wrong digest");
        file.close();
    }
}

wire::ChunkT read_chunk(const File& file, std::uint64_t offset, std::uint32_t size) {
    wire::Bytes raw(std::min(size, chunk_size));
    raw.resize(file.read_at(offset, {reinterpret_cast<char*>(raw.data()), raw.size()}));

    // With room for only a real saving, zstd gives up on media that is compressed already.
    wire::ChunkT chunk;
    chunk.bytes.resize(raw.size() - raw.size() / 16);
    const std::optional<std::size_t> packed =
        compress_into({reinterpret_cast<char*>(chunk.bytes.data()), chunk.bytes.size()}, bytes_in(raw));
    chunk.compressed = packed.has_value();
    if (packed) {
        chunk.bytes.resize(*packed);
    } else {
        chunk.bytes = std::move(raw);
    }
    return chunk;
}

}  // namespace kiln
