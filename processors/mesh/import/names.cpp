#include "processors/mesh/import/names.hpp"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include <algorithm>

namespace kiln::processors::model {

std::string as_path(std::string name) {
    const auto is_forbidden = [](char letter) {
        return static_cast<unsigned char>(letter) < ' ' ||
               std::string_view(":*?\"<>|").find(letter) != std::string_view::npos;
    };
    std::ranges::replace_if(name, is_forbidden, '_');
    return name;
}

std::string as_file_name(const std::string& name) {
    std::string file = as_path(name);
    std::ranges::replace_if(
        file, [](char letter) { return std::string_view("/\\{}").find(letter) != std::string_view::npos; },
        '_');
    if (file.starts_with('.')) file[0] = '_';
    return file.empty() ? "_" : file;
}

std::string as_utf8(std::string_view text) {
    boost::json::error_code invalid;
    boost::json::parse(boost::json::serialize(boost::json::string_view(text)), invalid);
    std::string converted;
    for (const char letter : text) {
        const auto code = static_cast<unsigned char>(letter);
        if (invalid && code >= 0x80) converted += static_cast<char>(0xC0 | code >> 6);
        converted += invalid && code >= 0x80 ? static_cast<char>(code & 0xBF) : letter;
    }
    return converted;
}

std::string UniqueNames::take(const std::string& wanted) {
    std::string name = wanted;
    while (!uses_.try_emplace(name, 1).second) name = wanted + "_" + std::to_string(++uses_[wanted]);
    return name;
}

}  // namespace kiln::processors::model
