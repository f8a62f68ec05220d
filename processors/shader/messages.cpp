#include "processors/shader/messages.hpp"

#include <charconv>

namespace kiln::processors::shader {
namespace {

std::string_view trimmed(std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
    return text.substr(0, text.find_last_not_of(' ') + 1);
}

// From "FILE:LINE" or "FILE".
sdk::Location parse_location(std::string_view place) {
    const std::size_t colon = place.rfind(':');
    std::uint32_t line = 0;
    const char* end = place.data() + place.size();
    if (colon == std::string_view::npos || std::from_chars(place.data() + colon + 1, end, line).ptr != end)
        return {place};
    return {place.substr(0, colon), line};
}

struct Message {
    bool warning = false;
    sdk::Location where;
    std::string text;
};

std::vector<Message> parse_messages(std::string_view text) {
    constexpr std::string_view error_mark = ": error: ";
    constexpr std::string_view warning_mark = ": warning: ";
    // The optimiser begins by validating, so this is the shader's fault more often than not.
    constexpr std::string_view invalid =
        "shaderc: internal error: compilation succeeded but failed to optimize: ";
    std::vector<Message> messages;
    while (!text.empty()) {
        std::string_view line = text.substr(0, text.find('\n'));
        text.remove_prefix(std::min(line.size() + 1, text.size()));
        const bool warning = line.find(warning_mark) < line.find(error_mark);
        const std::string_view mark = warning ? warning_mark : error_mark;
        if (line.starts_with(invalid)) {
            messages.push_back(
                {.text = "the optimiser refuses this: " + std::string(line.substr(invalid.size()))});
        } else if (const std::size_t at = line.find(mark); at != std::string_view::npos) {
            const sdk::Location where = parse_location(line.substr(0, at));
            line.remove_prefix(at + mark.size());
            if (line.starts_with("'' :")) line.remove_prefix(4);
            messages.push_back({warning, where, std::string(trimmed(line))});
        } else if (!line.empty()) {
            // The rest of the message before, to which shaderc may have given a file's name again.
            if (messages.empty()) messages.push_back({.warning = true});
            const std::size_t indent = line.find(":  ");
            messages.back().text.append(" ").append(
                trimmed(line.substr(indent == std::string_view::npos ? 0 : indent + 1)));
        }
    }
    return messages;
}

}  // namespace

bool report_messages(const sdk::Context& context, std::string_view text, bool warnings_as_errors) {
    bool failed = false;
    for (const Message& message : parse_messages(text)) {
        if (message.warning && !warnings_as_errors) {
            context.warn(message.text, message.where);
        } else {
            context.error(message.text, message.where);
            failed = true;
        }
    }
    return failed;
}

}  // namespace kiln::processors::shader
