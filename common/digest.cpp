#include "common/digest.hpp"

#include "common/bytes.hpp"

#include <fmt/format.h>

#include <charconv>

namespace kiln {

std::string Digest::hex() const {
    const auto* first = reinterpret_cast<const unsigned char*>(words.data());
    return fmt::format("{:02x}", fmt::join(first, first + sizeof words, ""));
}

// OpenSSL's direct interface: the EVP one allocates and locks for each digest, and most of ours are tiny.
std::optional<Digest> Digest::from_hex(std::string_view text) {
    Digest digest;
    auto* byte = reinterpret_cast<unsigned char*>(digest.words.data());
    if (text.size() != 2 * sizeof digest.words) return std::nullopt;
    for (; !text.empty(); text.remove_prefix(2)) {
        if (std::from_chars(text.data(), text.data() + 2, *byte++, 16).ptr != text.data() + 2)
            return std::nullopt;
    }
    return digest;
}

Hasher::Hasher() {
    SHA256_Init(&state_);
}

void Hasher::update(std::string_view bytes) {
    SHA256_Update(&state_, bytes.data(), bytes.size());
}

Hasher& Hasher::field(std::string_view bytes) {
    field(bytes.size()).update(bytes);
    return *this;
}

Hasher& Hasher::field(std::uint64_t number) {
    update(bytes_of(number));
    return *this;
}

Digest Hasher::finish() {
    Digest digest;
    SHA256_Final(reinterpret_cast<unsigned char*>(digest.words.data()), &state_);
    return digest;
}

Digest digest_of(std::string_view bytes) {
    Hasher hasher;
    hasher.update(bytes);
    return hasher.finish();
}

}  // namespace kiln
