// Text helpers for names and messages.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace kiln {

std::vector<std::string_view> split(std::string_view text, char separator);

// The lines of a file as people save it: with any line ends, and without a byte order mark or outer blanks.
std::vector<std::string_view> trimmed_lines(std::string_view text);

// Lower case, accented letters included.
std::string fold_case(std::string_view text);

// Valid UTF-8 that cannot steer a terminal: control characters other than line feed and tab, and
// bytes that are not UTF-8, become \xNN.
std::string printable(std::string_view text);

// Such as "1.5 GiB".
std::string format_size(std::uint64_t bytes);
// Reads the same, in any case and with or without the space and the "iB". Throws an Error.
std::uint64_t parse_size(std::string_view text);

// "; did you mean 'x'?" for the candidate nearest to `word`, or nothing if there are no candidates.
std::string suggest(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace kiln
