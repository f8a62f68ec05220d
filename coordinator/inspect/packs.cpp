// Describes and verifies packs.
#include "common/digest.hpp"
#include "common/error.hpp"
#include "common/text.hpp"
#include "coordinator/inspect/describe.hpp"

#include <fmt/format.h>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include <set>

namespace kiln::inspect {
namespace {

namespace json = boost::json;
using Names = flatbuffers::Vector<flatbuffers::Offset<flatbuffers::String>>;

std::vector<std::string> texts_of(const Names* names) {
    std::vector<std::string> texts;
    texts.reserve(flatbuffers::VectorLength(names));
    for (flatbuffers::uoffset_t i = 0; i < flatbuffers::VectorLength(names); ++i)
        texts.push_back(printable(names->Get(i)->string_view()));
    return texts;
}

std::string some_of(std::span<const std::string> texts) {
    const std::span shown = texts.first(std::min<std::size_t>(texts.size(), 8));
    const std::size_t more = texts.size() - shown.size();
    return fmt::format("{}{}", fmt::join(shown, ", "), more > 0 ? fmt::format(" and {} more", more) : "");
}

std::string line_of(std::string_view heading, std::span<const std::string> texts) {
    return texts.empty() ? "" : fmt::format("  {}: {}\n", heading, some_of(texts));
}

Digest digest_in(const pack::Entry& entry) {
    Digest digest;
    std::memcpy(digest.words.data(), entry.sha256()->data(), sizeof digest.words);
    return digest;
}

std::string as_json(const runtime::PackReader& pack) {
    const auto list = [](const Names* names) {
        const std::vector<std::string> texts = texts_of(names);
        return json::array(texts.begin(), texts.end());
    };
    const pack::Index& index = pack.index();
    json::array entries;
    for (const pack::Entry* entry : *index.entries()) {
        json::object object{{"name", printable(entry->name()->string_view())},
                            {"offset", entry->offset()},
                            {"size", entry->size()},
                            {"stored_size", pack.stored_bytes(*entry).size()},
                            {"compressed", entry->frames() != nullptr},
                            {"sha256", digest_in(*entry).hex()},
                            {"references", list(entry->references())}};
        if (entry->stand_in() != nullptr) object["stand_in"] = printable(entry->stand_in()->string_view());
        entries.push_back(std::move(object));
    }
    return json::serialize(json::object{{"alignment", index.alignment()},
                                        {"roots", list(index.roots())},
                                        {"bases", list(index.bases())},
                                        {"other_packs", list(index.other_packs())},
                                        {"bindings", list(index.bindings())},
                                        {"entries", std::move(entries)}}) +
           '\n';
}

}  // namespace

std::string describe_pack(const runtime::PackReader& pack, bool is_json) {
    if (is_json) return as_json(pack);
    const pack::Index& index = pack.index();
    std::string rows = fmt::format("  {:>10}  {:>10}  name\n", "size", "stored");
    std::uint64_t total = 0;
    std::set<std::uint64_t> offsets;
    for (const pack::Entry* entry : *index.entries()) {
        total += entry->size();
        const bool is_shared = entry->size() > 0 && !offsets.insert(entry->offset()).second;
        rows += fmt::format("  {:>10}  {:>10}  {}{}\n", format_size(entry->size()),
                            is_shared                    ? "shared"
                            : entry->frames() == nullptr ? "as it is"
                                                         : format_size(pack.stored_bytes(*entry).size()),
                            entry->name()->string_view(),
                            entry->stand_in() != nullptr
                                ? fmt::format(" (FAILED: {} stands in)", entry->stand_in()->string_view())
                                : "");
    }

    std::string text = fmt::format("pack\n  entries: {}, of {} before compression, aligned to {}\n",
                                   index.entries()->size(), format_size(total), index.alignment());
    text += line_of("roots", texts_of(index.roots()));
    text += line_of("bindings", texts_of(index.bindings()));
    text += line_of("needs", texts_of(index.bases()));
    text += line_of("refers to", texts_of(index.other_packs()));
    return text + rows;
}

std::string describe_entry(const pack::Entry& entry) {
    std::string text = line_of("refers to", texts_of(entry.references()));
    if (entry.stand_in() == nullptr) return text;
    return text + fmt::format("  FAILED: {} stands in\n", entry.stand_in()->string_view());
}

void read_entry(const runtime::PackReader& pack, const pack::Entry& entry,
                const std::function<void(std::string_view)>& sink) {
    Hasher hasher;
    pack.read(entry, [&](std::string_view piece) {
        hasher.update(piece);
        sink(piece);
    });
    if (hasher.finish() != digest_in(entry))
        throw runtime::PackError(fmt::format("the entry '{}' is damaged", entry.name()->string_view()));
}

void verify_pack(const runtime::PackReader& pack) {
    std::vector<std::string> damaged;
    for (const pack::Entry* entry : *pack.index().entries()) {
        try {
            read_entry(pack, *entry, [](std::string_view) {});
        } catch (const runtime::PackError&) {
            damaged.push_back(entry->name()->str());
        }
    }
    if (!damaged.empty())
        throw Error("damaged entries ({} of {}): {}", damaged.size(), pack.index().entries()->size(),
                    some_of(damaged));
}

}  // namespace kiln::inspect
