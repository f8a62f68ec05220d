// The extensions of names, by which processors choose formats and refer to cooked files.
#pragma once

#include <string>
#include <string_view>

namespace kiln::sdk {

// Changes only ASCII, whatever the locale.
inline std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& letter : lower) {
        if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
    }
    return lower;
}

inline std::string_view without_extension(std::string_view name) {
    const std::size_t last = name.find_last_of("./");
    return last != std::string_view::npos && name[last] == '.' ? name.substr(0, last) : name;
}

// In lower case and with its dot; empty if there is none.
inline std::string extension_of(std::string_view name) {
    return lower_case(name.substr(without_extension(name).size()));
}

// For extensions given in settings, where people write both "dds" and ".dds".
inline std::string add_extension(std::string_view stem, std::string_view extension) {
    const bool needs_dot = !extension.empty() && extension.find('.') == std::string_view::npos;
    return std::string(stem).append(needs_dot ? "." : "").append(extension);
}

// Names a source's cooked file. An empty extension keeps the name.
inline std::string replace_extension(std::string_view name, std::string_view extension) {
    return extension.empty() ? std::string(name) : add_extension(without_extension(name), extension);
}

}  // namespace kiln::sdk
