// Checks JSON against a schema, and writes it again in the one spelling that the parser is given.
#pragma once

#include <flatbuffers/idl.h>
#include <kiln/json.hpp>

namespace kiln::processors::settings {

// The parser lays a buffer out in the order of its text, so here fields are in the schema's order.
// References are cooked names.
struct Canonical {
    std::string text;
    // For each line of `text`, the value to blame.
    std::vector<const sdk::Json*> origins;
};

// Emits the references as runtime dependencies. Reports every mistake before it fails the action.
Canonical canonicalise(const sdk::BuildContext& context, const sdk::Json& root,
                       const flatbuffers::StructDef& table, const sdk::CookedExtensions& extensions);

}  // namespace kiln::processors::settings
