#include "coordinator/cache/format.hpp"

#include "common/name.hpp"

namespace kiln::cache {
namespace {

ObjectName table_name(std::string_view table, std::string_view first, std::string_view second = {}) {
    return {ObjectName::Folder::ac,
            Hasher().field(format_version).field(table).field(first).field(second).finish()};
}

Digest checksum_of(const ObjectName& name, std::string_view packed) {
    return Hasher().field(name.digest.bytes()).field(packed).finish();
}

}  // namespace

std::optional<ObjectName> ObjectName::parse(std::string_view path) {
    const std::optional<Digest> digest = Digest::from_hex(leaf_of(path));
    if (!digest) return std::nullopt;
    const ObjectName name{path.starts_with("ac/") ? Folder::ac : Folder::cas, *digest};
    return name.path() == path ? std::optional(name) : std::nullopt;
}

ObjectName blob_name(const Digest& digest) {
    return {ObjectName::Folder::cas, digest};
}

ObjectName manifest_name(const Digest& static_key) {
    return table_name("manifest", static_key.bytes());
}

ObjectName older_entry_name(const stored::ManifestT& manifest, const Digest& key) {
    return table_name("entry", bytes_of(manifest.older), key.bytes());
}

ObjectName latest_name(std::string_view platform, std::string_view first_output) {
    return table_name("latest", platform, first_output);
}

ObjectName costs_name(const Digest& rule) {
    return table_name("costs", rule.bytes());
}

std::string seal(const ObjectName& name, std::string_view bytes) {
    std::string packed = compress(bytes);
    if (name.folder == ObjectName::Folder::ac) packed.insert(0, checksum_of(name, packed).bytes());
    return packed;
}

std::optional<std::string> unseal(const ObjectName& name, std::string_view file) {
    if (name.folder == ObjectName::Folder::cas) {
        std::optional<std::string> bytes = decompress(file, max_blob_size);
        return bytes && digest_of(*bytes) == name.digest ? std::move(bytes) : std::nullopt;
    }
    const std::string_view packed = file.substr(std::min(file.size(), sizeof(Digest)));
    if (!file.starts_with(checksum_of(name, packed).bytes())) return std::nullopt;
    return decompress(packed, max_table_size);
}

}  // namespace kiln::cache
