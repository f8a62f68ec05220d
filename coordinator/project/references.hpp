// Runtime dependencies that hold a placeholder, as "voice/hello.{lang}.opus" does. Such a reference is open:
// it stands for no name until a closure binds it.
#pragma once

#include "coordinator/project/resolver.hpp"

#include <set>

namespace kiln::project {

bool is_open_reference(const Platform& platform, std::string_view reference);

// Whether the reference, such as "two.{lang}.pak", has the shape of a pack's name once it is bound.
bool refers_to_pack(const Platform& platform, std::string_view reference);

// The names that a reference stands for in an action's closure. Adds "lang=fr" to `used` for each value that
// it takes. Throws an Error if the rule gives a placeholder no value.
std::vector<std::string> bind_reference(const Platform& platform, const Derivation& action,
                                        std::string_view reference, std::set<std::string>& used);

}  // namespace kiln::project
