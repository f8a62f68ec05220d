// The names in Kiln's cooked formats, found as an engine finds them while it sets up a level.
#pragma once

#include <kiln/runtime.hpp>

#include <set>

namespace example {

// None for a format that holds no names, such as a texture. Throws if the bytes are damaged.
std::set<std::string> references_in(const kiln::runtime::Bytes& bytes);

}  // namespace example
