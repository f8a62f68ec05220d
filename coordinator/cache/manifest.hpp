// Adds entries to the list that is kept under a static key.
#pragma once

#include "coordinator/cache/tier.hpp"

namespace kiln::cache {

// Whether the tier has an entry with the key, and all its blobs.
bool holds_entry(Tier& tier, const Digest& static_key, const Digest& key);

// Fetches the rest of a stub.
std::optional<stored::EntryT> whole_entry(Tier& tier, const stored::ManifestT& manifest,
                                          stored::EntryT listed);

// The entry's blobs must be there already. Of two machines that do this at once, one may lose its entry.
bool add_entry(Tier& tier, const Digest& static_key, const stored::EntryT& entry);

}  // namespace kiln::cache
