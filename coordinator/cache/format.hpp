// The names and bytes of the objects in objects.fbs.
#pragma once

#include "common/compression.hpp"
#include "common/wire.hpp"
#include "coordinator/cache/objects_generated.h"

#include <optional>

namespace kiln::cache {

// Raise it when objects.fbs, or the meaning of a key, changes.
constexpr std::uint64_t format_version = 1;
constexpr std::size_t max_blob_size = 4 << 20;
// Room for an entry with a million files.
constexpr std::size_t max_table_size = 256 << 20;

struct ObjectName {
    enum class Folder { ac, cas };

    Folder folder = Folder::ac;
    Digest digest;

    std::string path() const { return (folder == Folder::ac ? "ac/" : "cas/") + digest.hex(); }
    // Of the file, compressed or not.
    std::size_t max_size() const { return 2 * (folder == Folder::ac ? max_table_size : max_blob_size); }
    // Nothing if no object could have the path.
    static std::optional<ObjectName> parse(std::string_view path);
};

ObjectName blob_name(const Digest& digest);
ObjectName manifest_name(const Digest& static_key);
ObjectName older_entry_name(const stored::ManifestT& manifest, const Digest& key);
ObjectName latest_name(std::string_view platform, std::string_view first_output);
ObjectName costs_name(const Digest& rule);

// Between a blob or table and its file. Opening gives nothing if the file is damaged, or is another object's.
std::string seal(const ObjectName& name, std::string_view bytes);
std::optional<std::string> unseal(const ObjectName& name, std::string_view file);

}  // namespace kiln::cache
