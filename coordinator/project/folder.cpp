#include "coordinator/project/folder.hpp"

#include "common/quick_hash.hpp"
#include "common/text.hpp"

#include <algorithm>

namespace kiln::project {
namespace {

std::uint32_t hash_of_folded(std::string_view folded) {
    return static_cast<std::uint32_t>(quick_hash(folded));
}

// Calls `visit` with the position of each entry that has the hash.
template <class Visit>
void for_each_candidate(const stored::Folder& folder, std::uint32_t hash, Visit visit) {
    const std::span entries(reinterpret_cast<const stored::Entry*>(folder.entries()->Data()),
                            folder.entries()->size());
    auto entry = std::ranges::lower_bound(entries, hash, {}, &stored::Entry::folded_hash);
    for (; entry != entries.end() && entry->folded_hash() == hash; ++entry) {
        visit(static_cast<std::size_t>(entry - entries.begin()));
    }
}

}  // namespace

std::string Folder::encode(std::vector<FolderEntry> entries) {
    std::ranges::sort(entries, {}, &FolderEntry::name);
    std::vector<stored::Entry> index;
    std::string names;
    Hasher hasher;
    for (const FolderEntry& entry : entries) {
        index.emplace_back(hash_of_folded(fold_case(entry.name)), static_cast<std::uint32_t>(names.size()),
                           static_cast<std::uint16_t>(entry.name.size()), entry.kind);
        names += entry.name;
        hasher.field(entry.name).field(entry.is_file()).field(entry.kind == EntryKind::looping_folder);
    }
    std::ranges::sort(
        index, {}, [](const stored::Entry& entry) { return std::pair(entry.folded_hash(), entry.offset()); });

    const Digest digest = hasher.finish();
    flatbuffers::FlatBufferBuilder builder;
    const auto stored_index = builder.CreateVectorOfStructs(index);
    const auto stored_names = builder.CreateString(names);
    const auto stored_digest =
        builder.CreateVector(reinterpret_cast<const std::uint8_t*>(&digest), sizeof digest);
    builder.Finish(stored::CreateFolder(builder, stored_index, stored_names, stored_digest));
    return std::string(bytes_in(std::span(builder.GetBufferPointer(), builder.GetSize())));
}

Folder::Folder() {
    static const std::string empty = encode({});
    stored_ = stored::GetFolder(empty.data());
}

FolderEntry Folder::operator[](std::size_t position) const {
    const stored::Entry& entry = *stored_->entries()->Get(static_cast<flatbuffers::uoffset_t>(position));
    return {{stored_->names()->data() + entry.offset(), entry.size()}, entry.kind()};
}

Digest Folder::digest() const {
    return load<Digest>(reinterpret_cast<const char*>(stored_->digest()->data()));
}

std::optional<FolderEntry> Folder::find(std::string_view name) const {
    std::optional<FolderEntry> found;
    for_each_candidate(*stored_, hash_of_folded(fold_case(name)), [&](std::size_t position) {
        if ((*this)[position].name == name) found = (*this)[position];
    });
    return found;
}

std::vector<FolderEntry> Folder::spellings_of(std::string_view name) const {
    const std::string folded = fold_case(name);
    std::vector<FolderEntry> found;
    for_each_candidate(*stored_, hash_of_folded(folded), [&](std::size_t position) {
        if (fold_case((*this)[position].name) == folded) found.push_back((*this)[position]);
    });
    return found;
}

}  // namespace kiln::project
