#include "coordinator/cache/manifest.hpp"

#include <algorithm>
#include <random>

namespace kiln::cache {
namespace {

using stored::EntryT;

constexpr std::size_t max_entries = 16;
// Every lookup reads a whole manifest, so only the newest entry may be larger than this.
constexpr std::size_t comfortable_size = 16 << 10;

bool ask_the_same(const EntryT& first, const EntryT& second) {
    const auto question = [](const stored::ObservationT& seen) { return std::tie(seen.kind, seen.name); };
    return first.tool_set_name == second.tool_set_name &&
           std::ranges::equal(first.observations, second.observations, {}, question, question);
}

// The oldest that can be found without being listed, since a newer one asks the same questions.
std::optional<std::size_t> oldest_repeat(std::span<const EntryT> entries) {
    for (std::size_t i = entries.size() - 1; i > 0; --i) {
        if (std::ranges::any_of(entries.first(i),
                                [&](const EntryT& newer) { return ask_the_same(newer, entries[i]); }))
            return i;
    }
    return std::nullopt;
}

}  // namespace

bool holds_entry(Tier& tier, const Digest& static_key, const Digest& key) {
    const auto manifest = tier.read_table<stored::ManifestT>(manifest_name(static_key));
    if (!manifest) return false;
    const auto listed = std::ranges::find(manifest->entries, key, &EntryT::key);
    const std::optional<EntryT> entry =
        listed != manifest->entries.end() ? whole_entry(tier, *manifest, *listed) : std::nullopt;
    const auto is_there = [&](const stored::BlobT& blob) { return tier.has(blob_name(blob.digest)); };
    return entry && std::ranges::all_of(entry->blobs, is_there) &&
           (!entry->tool_set || is_there(*entry->tool_set));
}

std::optional<EntryT> whole_entry(Tier& tier, const stored::ManifestT& manifest, EntryT listed) {
    if (!listed.is_stub) return listed;
    return tier.read_table<EntryT>(older_entry_name(manifest, listed.key));
}

bool add_entry(Tier& tier, const Digest& static_key, const EntryT& entry) {
    // The platforms of one build often share a manifest.
    static std::array<std::mutex, 1024> locks;
    const std::scoped_lock lock(locks.at(static_key.words[0] % locks.size()));

    const ObjectName name = manifest_name(static_key);
    stored::ManifestT manifest = tier.read_table<stored::ManifestT>(name).value_or(stored::ManifestT());
    std::vector<EntryT>& entries = manifest.entries;
    std::erase_if(entries, [&](const EntryT& old) { return old.key == entry.key; });
    entries.insert(entries.begin(), entry);
    const auto move_out = [&](const EntryT& old) {
        // Random, so that forgetting a manifest loses these too.
        if (manifest.older == 0) manifest.older = std::random_device()() | std::uint64_t{1} << 32;
        if (!old.is_stub) tier.write_table(older_entry_name(manifest, old.key), old);
    };
    if (entries.size() > 1 && wire::pack(entries[1]).size() > comfortable_size) {
        EntryT& old = entries[1];
        move_out(old);
        old.is_stub = true;
        old.files.clear();
        old.blobs.clear();
        old.content.clear();
        old.runtime_dependencies.clear();
        old.log.clear();
    }
    if (entries.size() > max_entries) {
        const std::optional<std::size_t> repeat = oldest_repeat(entries);
        if (repeat) move_out(entries[*repeat]);
        entries.erase(entries.begin() + static_cast<std::ptrdiff_t>(repeat.value_or(entries.size() - 1)));
    }
    return tier.write_table(name, manifest);
}

}  // namespace kiln::cache
