// Reads a material's chain of parents, and lays each child's values over its parent's.
#pragma once

#include <kiln/json.hpp>

namespace kiln::processors::material {

// The input and its ancestors, the eldest first. A value knows its file, so its paths start from there.
std::vector<sdk::Json> read_lineage(const sdk::Reader& context);

// The members of `section` that no descendant replaces, or removes with null, sorted by key.
std::vector<sdk::Json> inherit(const sdk::Context& context, std::span<const sdk::Json> lineage,
                               std::string_view section);

}  // namespace kiln::processors::material
