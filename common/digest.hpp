// SHA-256 digests, which identify content everywhere in Kiln.
#pragma once

#include <openssl/sha.h>

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace kiln {

struct Digest {
    std::array<std::uint64_t, 4> words{};

    auto operator<=>(const Digest&) const = default;
    std::string_view bytes() const { return {reinterpret_cast<const char*>(words.data()), sizeof words}; }
    std::string hex() const;
    static std::optional<Digest> from_hex(std::string_view text);
};

class Hasher {
public:
    Hasher();

    void update(std::string_view bytes);
    // Adds the length too, so that neighbouring fields cannot run together.
    Hasher& field(std::string_view bytes);
    Hasher& field(std::uint64_t number);
    Digest finish();

private:
    SHA256_CTX state_{};
};

Digest digest_of(std::string_view bytes);

}  // namespace kiln

template <>
struct std::hash<kiln::Digest> {
    std::size_t operator()(const kiln::Digest& digest) const noexcept { return digest.words[0]; }
};
