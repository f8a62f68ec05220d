// The letters of engine.fbs as C++ values, their conversion to bytes, and the limits that both sides keep.
#pragma once

#include "common/wire.hpp"
#include "vfs/runtime/engine_generated.h"

namespace kiln::engine {

constexpr std::uint32_t protocol_version = 1;
constexpr std::string_view socket_purpose = "engines";

constexpr std::size_t max_request_size = 16 << 10;
// Room for a million references.
constexpr std::size_t max_answer_size = 256 << 20;
// An engine sends a receipt once it has had this much.
constexpr std::uint64_t receipt_interval = 128 << 10;

template <class T>
wire::Bytes seal(T body) {
    LetterT letter;
    letter.version = protocol_version;
    letter.body.Set(std::move(body));
    return wire::pack(letter);
}

// Throws an Error if it is malformed, or of another version.
inline BodyUnion unseal(const wire::Bytes& bytes) {
    auto letter = wire::unpack<LetterT>(bytes);
    if (letter.version != protocol_version) {
        throw Error("protocol version {} has met version {}: use the runtime library of the service's Kiln",
                    protocol_version, letter.version);
    }
    return std::move(letter.body);
}

inline wire::Bytes refusal(std::string reason) {
    RefusalT body;
    body.reason = std::move(reason);
    return seal(std::move(body));
}

}  // namespace kiln::engine
