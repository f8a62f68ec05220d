// Loads a schema and its includes into FlatBuffers' parser, all through the context.
#pragma once

#include <flatbuffers/idl.h>
#include <kiln/context.hpp>

namespace kiln::processors::settings {

// Marks the fields that name other assets.
inline const std::string reference_attribute = "reference";

// What the field holds, one or a vector of them.
inline flatbuffers::BaseType element_of(const flatbuffers::FieldDef& field) {
    const flatbuffers::Type& type = field.value.type;
    return IsVector(type) ? type.element : type.base_type;
}

// `referrer` is blamed if the schema is absent.
void load_schema(const sdk::Reader& context, flatbuffers::Parser& parser, const std::string& name,
                 std::span<const std::string> include_folders, sdk::Location referrer);

struct ParserError {
    std::uint32_t line = 0;
    std::string message;
};

ParserError error_of(const flatbuffers::Parser& parser);

}  // namespace kiln::processors::settings
