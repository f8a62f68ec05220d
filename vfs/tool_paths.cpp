#include "vfs/tool_paths.hpp"

#include "common/name.hpp"

#include <algorithm>

namespace kiln::vfs {

Reach reach_of(std::string_view path, std::span<const std::string> roots) {
    if (std::ranges::any_of(roots, [&](const std::string& root) { return is_within(path, root); }))
        return Reach::tool_root;
    const std::string_view top = path.substr(0, path.find('/', 1));
    if (top == "/usr" || top == "/etc" || top == "/bin" || top == "/sbin" || top == "/opt" ||
        top.starts_with("/lib"))
        return Reach::system_folder;
    const bool leads_to_root =
        std::ranges::any_of(roots, [&](const std::string& root) { return is_within(root, path); });
    return leads_to_root || path == "/" ? Reach::on_the_way : Reach::none;
}

std::string_view parent_of(std::string_view path) {
    return path.substr(0, std::max<std::size_t>(folder_of(path).size(), 1));
}

}  // namespace kiln::vfs
