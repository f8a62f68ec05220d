#include "common/name.hpp"

#include "common/error.hpp"
#include "common/text.hpp"

#include <algorithm>

namespace kiln {

bool is_name(std::string_view text) {
    if (text.size() > max_name_size || text.find('\0') != std::string_view::npos) return false;
    for (std::size_t start = 0, end = 0; start <= text.size(); start = end + 1) {
        end = std::min(text.find('/', start), text.size());
        const std::string_view part = text.substr(start, end - start);
        if (part.empty() || part == "." || part == "..") return false;
    }
    return true;
}

std::string normalize_name(std::string_view path) {
    if (is_name(path)) return std::string(path);
    if (path.size() > max_name_size) {
        throw Error("'{}...' is longer than {} bytes", path.substr(0, 60), max_name_size);
    }
    if (path.find('\0') != std::string_view::npos) throw Error("'{}' holds a NUL byte", printable(path));
    if (path.starts_with('/')) throw Error("'{}' leaves the project: names are relative to its root", path);
    std::string name;
    for (const std::string_view part : split(path, '/')) {
        if (part == "..") {
            if (name.empty()) throw Error("'{}' leaves the project", path);
            name.resize(folder_of(name).size());
        } else if (!part.empty() && part != ".") {
            name = join_path(name, part);
        }
    }
    return name;
}

std::string_view folder_of(std::string_view name) {
    const std::size_t slash = name.rfind('/');
    return name.substr(0, slash == std::string_view::npos ? 0 : slash);
}

std::string_view leaf_of(std::string_view name) {
    return name.substr(name.rfind('/') + 1);
}

std::string_view extension_of(std::string_view name) {
    const std::string_view leaf = leaf_of(name);
    return leaf.substr(std::min(leaf.rfind('.'), leaf.size()));
}

std::string join_path(std::string_view folder, std::string_view leaf) {
    std::string path;
    path.reserve(folder.size() + 1 + leaf.size());
    path += folder;
    if (!folder.empty() && !leaf.empty() && !folder.ends_with('/')) path += '/';
    path += leaf;
    return path;
}

bool is_within(std::string_view path, std::string_view folder) {
    return path.starts_with(folder) && (path.size() == folder.size() || folder.empty() ||
                                        folder.ends_with('/') || path[folder.size()] == '/');
}

}  // namespace kiln
