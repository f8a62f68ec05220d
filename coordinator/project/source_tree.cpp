#include "coordinator/project/source_tree.hpp"

#include "common/name.hpp"
#include "common/text.hpp"

#include <dirent.h>
#include <sys/stat.h>

#include <algorithm>
#include <deque>
#include <filesystem>

namespace kiln::project {
namespace {

bool is_reserved_leaf(std::string_view leaf) {
    // "._x" is what macOS leaves on shared disks, and ".#x" is an Emacs lock.
    return leaf == ".git" || leaf == "Thumbs.db" || leaf == ".DS_Store" || leaf == "desktop.ini" ||
           leaf.starts_with("._") || leaf.starts_with(".#");
}

bool any_matches(const std::vector<Glob>& globs, std::string_view name) {
    return std::ranges::any_of(globs, [&](const Glob& glob) { return glob.matches(name); });
}

std::optional<std::string> real_path(const std::string& path) {
    std::error_code error;
    std::string real = std::filesystem::canonical(path, error);
    return error ? std::nullopt : std::optional(std::move(real));
}

}  // namespace

bool is_reserved(std::string_view name) {
    return is_within(name, "out") || is_within(name, ".kiln") ||
           std::ranges::any_of(split(name, '/'), is_reserved_leaf);
}

SourceTree::SourceTree(const Project& project, const std::vector<std::string>& own_folders)
    : root_(project.root),
      root_folder_(File::open(root_)),
      source_roots_(project.source_roots),
      own_folders_(own_folders) {
    for (const std::string_view glob : project.ignore) {
        ignored_.emplace_back(glob);
        // Leaving out a folder leaves out all below it, and spares the walk.
        if (glob.ends_with("/**")) ignored_folders_.emplace_back(glob.substr(0, glob.size() - 3));
    }
}

std::string SourceTree::path_of(std::string_view name) const {
    return join_path(root_, name);
}

std::optional<FileStatus> SourceTree::status(std::string_view name) const {
    return status_of(name.empty() ? "." : name.data(), root_folder_.descriptor());
}

SourceTree::Listing SourceTree::list(std::string_view folder, const Folder& earlier) const {
    const std::string_view label = folder.empty() ? "." : folder;
    const std::unique_ptr<DIR, int (*)(DIR*)> stream(opendir(path_of(folder).c_str()), closedir);
    struct stat raw{};
    if (!stream || fstat(dirfd(stream.get()), &raw) != 0) throw_system_error(label, "list");
    const Stamp stamp = FileStatus::from(raw).settled_stamp();
    bool has_links = false;

    std::deque<std::string> leaves;
    std::vector<FolderEntry> entries;
    while (const dirent* entry = (errno = 0, readdir(stream.get()))) {
        const std::string_view leaf = entry->d_name;
        const std::string name = join_path(folder, leaf);
        if (leaf == "." || leaf == ".." || is_excluded(name)) continue;
        unsigned type = entry->d_type;
        if (type == DT_UNKNOWN && lstat(path_of(name).c_str(), &raw) == 0) type = IFTODT(raw.st_mode);

        std::optional<EntryKind> kind;
        if (type == DT_REG || type == DT_DIR) {
            kind = type == DT_REG ? EntryKind::file : EntryKind::folder;
        } else if (type == DT_LNK) {
            kind = kind_of_link(name, earlier);
            has_links = true;
        }
        if (!kind || (!FolderEntry{leaf, *kind}.is_file() && is_excluded_folder(name))) continue;
        entries.push_back({leaves.emplace_back(leaf), *kind});
    }
    if (errno != 0) throw_system_error(label, "list");
    return {Folder::encode(std::move(entries)), has_links ? Stamp::untrusted : stamp, has_links};
}

std::optional<std::string> SourceTree::link_problem(std::string_view name) const {
    const std::optional<std::string> target = real_path(path_of(name));
    if (!target) {
        std::error_code ignored;
        return fmt::format(
            "{}: a link to '{}', which cannot be reached; mend it, or add it to project.ignore", name,
            std::filesystem::read_symlink(path_of(name), ignored).string());
    }
    const auto holds_target = [&](const std::string& folder) { return is_within(*target, folder); };
    const bool in_project = holds_target(root_);
    if (std::ranges::any_of(own_folders_, holds_target) ||
        (in_project && is_reserved(std::filesystem::path(*target).lexically_relative(root_).string()))) {
        return fmt::format("{}: a link to '{}', which is not part of the project", name, *target);
    }
    if (in_project || std::ranges::any_of(source_roots_, holds_target)) return std::nullopt;
    return fmt::format(
        "{}: a link that leaves the project, to '{}'; add that to project.source_roots, or the link to "
        "project.ignore",
        name, *target);
}

std::vector<std::string> SourceTree::files_matching(const Glob& glob) const {
    std::vector<std::string> files;
    for (std::deque<std::string> folders = {""}; !folders.empty(); folders.pop_front()) {
        const Listing listing = list(folders.front());
        const Folder folder(listing.folder);
        for (std::size_t i = 0; i < folder.size(); ++i) {
            std::string name = join_path(folders.front(), folder[i].name);
            if (!(folder[i].is_file() ? glob.matches(name) : glob.can_enter(name))) continue;
            if (const std::optional<std::string> problem = link_problem(name)) throw Error("{}", *problem);
            if (folder[i].kind == EntryKind::file) files.push_back(name);
            if (folder[i].kind == EntryKind::folder) folders.push_back(std::move(name));
        }
    }
    std::ranges::sort(files);
    return files;
}

bool SourceTree::is_excluded(std::string_view name) const {
    return is_reserved_leaf(leaf_of(name)) || name == "out" || name == ".kiln" || any_matches(ignored_, name);
}

bool SourceTree::is_excluded_folder(std::string_view name) const {
    // By real path, since a link may lead to a folder above it.
    const auto is_this = [&](const std::string& own) {
        return leaf_of(own) == leaf_of(name) && real_path(path_of(name)) == own;
    };
    return any_matches(ignored_folders_, name) || std::ranges::any_of(own_folders_, is_this);
}

// Nothing for a link to a device, pipe or socket, which are no more names than those are.
std::optional<EntryKind> SourceTree::kind_of_link(const std::string& name, const Folder& earlier) const {
    const std::optional<FileStatus> target = status(name);
    // A link into a disk that is not mounted must fail the build, not look like an empty folder.
    const auto looks_like_folder = [&] {
        const std::optional<FolderEntry> was = earlier.find(leaf_of(name));
        return was ? !was->is_file() : extension_of(name).empty();
    };
    const bool is_folder = target ? target->type == FileStatus::Type::folder : looks_like_folder();
    if (link_problem(name) || !target) return is_folder ? EntryKind::refused_folder : EntryKind::refused_file;
    if (!is_folder)
        return target->type == FileStatus::Type::file ? std::optional(EntryKind::file) : std::nullopt;

    const std::string destination = real_path(path_of(name)).value_or("");
    for (std::string_view above = name; !above.empty();) {
        above = folder_of(above);
        if (is_within(real_path(path_of(above)).value_or(""), destination)) return EntryKind::looping_folder;
    }
    return EntryKind::folder;
}

}  // namespace kiln::project
