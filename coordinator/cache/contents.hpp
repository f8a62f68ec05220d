// Between an entry's files and its blobs. Small files share a blob and large ones span several, so that
// neither a hundred thousand files nor gigabytes need much memory or many requests.
#pragma once

#include "coordinator/cache/tier.hpp"

namespace kiln::cache {

// Fills in the entry's blobs or content from its files, which are read at their paths, and gives each blob to
// `take`. Returns false if a file is not the one that its digest names.
bool pack_files(stored::EntryT& entry, const std::function<void(const Digest&, std::string_view)>& take);

// Creates the entry's files at `staging` plus a number, and gives them their paths. Returns false, having
// removed them, if the tier cannot provide the right bytes. Throws an Error if they cannot be written.
bool unpack_files(Tier& tier, stored::EntryT& entry, const std::string& staging);

}  // namespace kiln::cache
