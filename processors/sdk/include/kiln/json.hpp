// Reads JSON as people write it, into values that remember their lines for error messages.
#pragma once

#include <kiln/context.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace kiln::processors::material {

struct Json {
    enum class Kind { null, boolean, number, string, array, object };

    Kind kind = Kind::null;
    std::uint32_t line = 0;  // Of its key, if it has one
    std::string key;         // If it is a member of an object
    std::string text;        // A string's content; a number or boolean as written
    std::vector<Json> children;
};

// Accepts a byte order mark, comments and trailing commas. A syntax error or a repeated key fails
// the action.
Json read_json(const sdk::Reader& context, std::string_view name);

}  // namespace kiln::processors::material
