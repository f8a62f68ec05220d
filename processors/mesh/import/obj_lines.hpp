// Splits the text of an OBJ or MTL file into statements and words.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

namespace kiln::processors::model {

inline bool is_blank(char letter) {
    return letter == ' ' || letter == '\t';
}

inline std::string_view trim(std::string_view text) {
    while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
    while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
    return text;
}

// Removes the first word from `text` and returns it. Empty at the end, or at a comment.
inline std::string_view take_word(std::string_view& text) {
    text = trim(text);
    if (text.starts_with('#')) return {};
    const std::string_view word(text.begin(), std::ranges::find_if(text, is_blank));
    text.remove_prefix(word.size());
    return word;
}

// Calls `visit(keyword, arguments, line)` for each statement. Lines end in LF, CRLF or CR, and a
// final backslash continues a statement.
void for_each_statement(std::string_view text, auto visit) {
    std::string statement;
    for (std::uint32_t line = 1; !text.empty(); ++line) {
        const std::string_view content(text.begin(), std::ranges::find_if(text, [](char letter) {
                                           return letter == '\n' || letter == '\r';
                                       }));
        text.remove_prefix(content.size());
        text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
        statement.append(trim(content));
        if (statement.ends_with('\\') && !statement.starts_with('#') && !text.empty()) {
            statement.back() = ' ';
            continue;
        }
        std::string_view arguments = statement;
        const std::string_view keyword = take_word(arguments);
        if (!keyword.empty()) visit(keyword, trim(arguments), line);
        statement.clear();
    }
}

}  // namespace kiln::processors::model
