// The files that Kiln makes up for tools, so that nothing about the machine or the user shows.
#pragma once

#include "common/wire.hpp"

#include <map>
#include <string>

namespace kiln::vfs {

// By path. Their kind is `sandbox`, and a file's bytes are in its `target`.
using Fixtures = std::map<std::string, wire::AnswerT, std::less<>>;

// With the network, name resolution is set up as on this machine.
Fixtures make_fixtures(bool has_network);

}  // namespace kiln::vfs
