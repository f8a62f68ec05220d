// Says what a cooked file is, from its bytes alone.
#pragma once

#include "vfs/runtime/pack_reader.hpp"

#include <optional>
#include <string>
#include <string_view>

namespace kiln::inspect {

struct DescribeOptions {
    // The path of a .fbs file, for a FlatBuffer that is not of a built-in format.
    std::optional<std::string> schema;
    bool is_json = false;  // All of a FlatBuffer, in place of a summary
};

// A heading, and then lines that are indented. Throws an Error if the bytes are damaged or of no known kind.
std::string describe(std::string_view bytes, const DescribeOptions& options);

// These give nothing for bytes of another kind.
std::optional<std::string> describe_texture(std::string_view bytes);
std::optional<std::string> describe_shader(std::string_view bytes);
std::optional<std::string> describe_sound(std::string_view bytes);
std::optional<std::string> describe_flatbuffer(std::string_view bytes, const DescribeOptions& options);

std::string describe_pack(const runtime::PackReader& pack, bool is_json);
// Indented lines on what the index says of an entry.
std::string describe_entry(const pack::Entry& entry);
// Passes on the entry's bytes, and then throws an Error if they do not have their digest.
void read_entry(const runtime::PackReader& pack, const pack::Entry& entry,
                const std::function<void(std::string_view)>& sink);
// Throws an Error that names the damaged entries.
void verify_pack(const runtime::PackReader& pack);

}  // namespace kiln::inspect
