// Turns the compiler's text into messages with a file and a line.
#pragma once

#include <kiln/context.hpp>

namespace kiln::processors::shader {

// Returns whether any was an error.
bool report_messages(const sdk::Context& context, std::string_view text, bool warnings_as_errors);

}  // namespace kiln::processors::shader
