#include "processors/shader/messages.hpp"

#include <charconv>

namespace kiln::processors::shader {
namespace {

// From "FILE:LINE" or "FILE".
sdk::Location parse_location(std::string_view place) {
    const std::size_t colon = place.rfind(':');
    std::uint32_t line = 0;
    const char* end = place.data() + place.size();
    if (colon == std::string_view::npos || std::from_chars(place.data() + colon + 1, end, line).ptr != end)
        return {place};
    return {place.substr(0, colon), line};
}

}  // namespace

bool report_messages(const sdk::Context& context, std::string_view text, bool warnings_as_errors) {
    constexpr std::string_view error_mark = ": error: ";
    constexpr std::string_view warning_mark = ": warning: ";
    bool failed = false;
    while (!text.empty()) {
        std::string_view message = text.substr(0, text.find('\n'));
        text.remove_prefix(std::min(message.size() + 1, text.size()));
        if (message.empty()) continue;

        const bool warning = message.find(warning_mark) < message.find(error_mark);
        const std::string_view mark = warning ? warning_mark : error_mark;
        sdk::Location where;
        if (const std::size_t at = message.find(mark); at != std::string_view::npos) {
            where = parse_location(message.substr(0, at));
            message.remove_prefix(at + mark.size());
        }
        if (message.starts_with("'' : ")) message.remove_prefix(5);

        if (warning && !warnings_as_errors) {
            context.warn(message, where);
        } else {
            context.error(message, where);
            failed = true;
        }
    }
    return failed;
}

}  // namespace kiln::processors::shader
