// The messages of protocol.fbs as C++ values (the types ending in T), and their conversion to bytes.
#pragma once

#include "common/bytes.hpp"
#include "common/digest.hpp"
#include "common/error.hpp"

#include <flatbuffers/flatbuffers.h>

#include <cstdint>
#include <vector>

// The generated code converts digests through these two, by these names.
namespace kiln::wire {
struct Sha256;
}
namespace flatbuffers {
kiln::wire::Sha256 Pack(const kiln::Digest& digest);    // NOLINT(readability-identifier-naming)
kiln::Digest UnPack(const kiln::wire::Sha256& digest);  // NOLINT(readability-identifier-naming)
}  // namespace flatbuffers

#include "common/protocol_generated.h"

namespace kiln::wire {

constexpr std::uint32_t protocol_version = 1;
// Room for an action with a few million inputs or outputs.
constexpr std::size_t max_message_size = std::size_t{512} << 20;

// Files up to this size travel in messages, up to a total for each action.
constexpr std::uint64_t small_file_size = 16 << 10;
constexpr std::uint64_t small_files_size = 512 << 10;

using Bytes = std::vector<std::uint8_t>;
// Any request or reply.
using Message = BodyUnion;

template <class T>
Message message(T body) {
    Message result;
    result.Set(std::move(body));
    return result;
}

// The body of a reply that must be a T. Throws an Error with the reason if it is a refusal.
template <class T>
T expect(Message reply) {
    if (const RefusalT* refusal = reply.AsRefusal()) throw Error("{}", refusal->reason);
    if (reply.type != BodyUnionTraits<T>::enum_value || reply.value == nullptr) {
        throw Error("unexpected reply");
    }
    return std::move(*static_cast<T*>(reply.value));
}

inline Message refusal(std::string reason) {
    RefusalT body;
    body.reason = std::move(reason);
    return message(std::move(body));
}

template <class T>
Bytes pack(const T& value) {
    flatbuffers::FlatBufferBuilder builder;
    builder.Finish(T::TableType::Pack(builder, &value));
    return {builder.GetBufferPointer(), builder.GetBufferPointer() + builder.GetSize()};
}

// Verifies the bytes, and throws an Error if they are not a T.
template <class T>
T unpack(const Bytes& bytes) {
    constexpr flatbuffers::uoffset_t max_depth = 16;
    // Tables may overlap, so without this bound a small message could unpack to a huge one.
    const auto max_tables = static_cast<flatbuffers::uoffset_t>(bytes.size() / 8);
    flatbuffers::Verifier verifier(bytes.data(), bytes.size(), max_depth, max_tables);
    if (!verifier.VerifyBuffer<typename T::TableType>(nullptr)) throw Error("malformed message");
    T value;
    flatbuffers::GetRoot<typename T::TableType>(bytes.data())->UnPackTo(&value);
    return value;
}

Bytes seal(Message body, std::uint64_t id = 0, bool is_reply = false);
EnvelopeT unseal(const Bytes& bytes);

// The name whose bytes a member of a closure has.
inline const std::string& source_of(const MemberT& member) {
    return member.stand_in.empty() ? member.name : member.stand_in;
}
// The files that an action is known to depend on before it runs.
std::vector<std::string_view> given_names(const JobT& job);

QueryT query(QueryKind kind, std::string name);
LogLineT log_line(Level level, std::string message, std::string file = {}, std::uint32_t line = 0);

}  // namespace kiln::wire
