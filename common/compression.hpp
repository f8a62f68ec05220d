// zstd, for blobs on the wire and in caches.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace kiln {

// Returns the size, or nothing if the room is too little.
std::optional<std::size_t> compress_into(std::span<char> room, std::string_view bytes);
std::string compress(std::string_view bytes);

// Nothing if the bytes are damaged, or stand for more than `max_size`.
std::optional<std::string> decompress(std::string_view bytes, std::size_t max_size);

}  // namespace kiln
