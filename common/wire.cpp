#include "common/wire.hpp"

// NOLINTBEGIN(readability-identifier-naming)
kiln::wire::Sha256 flatbuffers::Pack(const kiln::Digest& digest) {
    return {digest.words[0], digest.words[1], digest.words[2], digest.words[3]};
}

kiln::Digest flatbuffers::UnPack(const kiln::wire::Sha256& digest) {
    // A verified vector of structs can still be misaligned.
    return kiln::load<kiln::Digest>(reinterpret_cast<const char*>(&digest));
}
// NOLINTEND(readability-identifier-naming)

namespace kiln::wire {

Bytes seal(Message body, std::uint64_t id, bool is_reply) {
    EnvelopeT envelope;
    envelope.id = id;
    envelope.is_reply = is_reply;
    envelope.body = std::move(body);
    return pack(envelope);
}

EnvelopeT unseal(const Bytes& bytes) {
    return unpack<EnvelopeT>(bytes);
}

std::vector<std::string_view> given_names(const JobT& job) {
    std::vector<std::string_view> names;
    if (!job.input.empty() && !(job.closure && job.closure->replaces_input)) names.emplace_back(job.input);
    names.insert(names.end(), job.needs.begin(), job.needs.end());
    if (!job.closure) return names;
    for (const MemberT& member : job.closure->members) names.emplace_back(source_of(member));
    return names;
}

QueryT query(QueryKind kind, std::string name) {
    QueryT result;
    result.kind = kind;
    result.name = std::move(name);
    return result;
}

LogLineT log_line(Level level, std::string message, std::string file, std::uint32_t line) {
    LogLineT result;
    result.level = level;
    result.file = std::move(file);
    result.line = line;
    result.message = std::move(message);
    return result;
}

}  // namespace kiln::wire
