// The syntax of names: paths relative to the project's root, with single slashes and no dots.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace kiln {

constexpr std::size_t max_name_size = 4000;

bool is_name(std::string_view text);

// Resolves ".", ".." and doubled slashes. The root is the empty name.
// Throws an Error if the path leaves the project or cannot be a name.
std::string normalize_name(std::string_view path);

// "a/b/c" gives "a/b" and "c".
std::string_view folder_of(std::string_view name);
std::string_view leaf_of(std::string_view name);
// "a/b.c.png" gives ".png"; empty if the leaf has no dot.
std::string_view extension_of(std::string_view name);

std::string join_path(std::string_view folder, std::string_view leaf);
// True if `path` is `folder` or lies below it.
bool is_within(std::string_view path, std::string_view folder);

}  // namespace kiln
