#include "coordinator/build/output_tree.hpp"

#include "common/name.hpp"
#include "common/quick_hash.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <thread>

namespace kiln::build {
namespace {

namespace fs = std::filesystem;

// The stamp of a set of files, in any order. That of a single-file action is the file's own.
class StampSum {
public:
    explicit StampSum(const OutputSet& outputs) : is_single_(outputs.is_single_file()) {}

    void add(std::string_view name, Stamp stamp) {
        const auto number = static_cast<std::uint64_t>(stamp);
        trusted_ = trusted_ && stamp != Stamp::untrusted;
        sum_ += is_single_ ? number : quick_mix(quick_hash(name), number);
    }
    Stamp total() const { return trusted_ ? Stamp{is_single_ ? sum_ : sum_ | 1} : Stamp::untrusted; }

private:
    bool is_single_;
    bool trusted_ = true;
    std::uint64_t sum_ = 0;
};

bool make_parent(const std::string& path) {
    std::error_code error;
    fs::create_directories(folder_of(path), error);
    errno = error.value();
    return !error;
}

[[noreturn]] void throw_unmovable(const std::string& full_path, const std::string& path) {
    if (errno == ENOTDIR || errno == EISDIR || errno == ENOTEMPTY || errno == EEXIST)
        throw Blocked(full_path, path);
    throw_system_error(full_path, "write");
}

}  // namespace

std::vector<std::string> OutputSet::paths() const {
    std::vector<std::string> paths;
    paths.reserve(files.size());
    for (const wire::OutputT& file : files) paths.push_back(join_path(platform, file.name));
    for (const std::string& name : declared) {
        if (name.ends_with('/')) paths.push_back(join_path(platform, name));
    }
    std::ranges::sort(paths);
    return paths;
}

OutputTree::OutputTree(std::string root, std::string ledger_path)
    : root_(std::move(root)),
      // Named after the state, in case two projects share an output folder.
      staging_(fmt::format("{}/.staging-{:08x}", root_, quick_hash(ledger_path) >> 32)),
      ledger_(std::move(ledger_path)) {
    if (status_of(root_.c_str())) root_folder_ = File::open(root_);
}

std::string OutputTree::path_of(std::string_view path) const {
    return join_path(root_, path);
}

void OutputTree::create() {
    if (root_folder_) return;
    make_folders(root_);
    root_folder_ = File::open(root_);
    // The folder above may be the project's. Listed within this tick, the next build would list it again.
    for (int wait = 0; wait < 12 && root_folder_.status().settled_stamp() == Stamp::untrusted; ++wait)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

std::string OutputTree::new_staging() {
    // A failure shows when the first file is created.
    if (!has_staging_) has_staging_ = make_parent(staging_ + "/x");
    return fmt::format("{}/{}-", staging_, ++staging_count_);
}

void OutputTree::remove_staging() {
    has_staging_ = false;
    remove_tree(staging_);
}

Stamp OutputTree::stamp_of(std::string_view path) const {
    const std::optional<FileStatus> status =
        root_folder_ ? status_of(path.data(), root_folder_.descriptor()) : std::nullopt;
    return status ? status->stamp : Stamp::untrusted;
}

Stamp OutputTree::stamp_of(const OutputSet& outputs) const {
    StampSum sum(outputs);
    for (const std::string& name : files_on_disk(outputs))
        sum.add(name, stamp_of(join_path(outputs.platform, name)));
    return sum.total();
}

OutputTree::Check OutputTree::check(const OutputSet& outputs) const {
    StampSum sum(outputs);
    for (const wire::OutputT& file : outputs.files) {
        const std::string path = path_of(join_path(outputs.platform, file.name));
        const std::optional<FileStatus> status = status_of(path.c_str());
        if (!status) return {fmt::format("its output '{}' is missing", file.name)};
        const bool is_readable = status->type == FileStatus::Type::file && access(path.c_str(), R_OK) == 0;
        const HashedFile found = is_readable && status->size == file.size ? hash_file(path) : HashedFile();
        if (found.content != Content{file.digest, file.size, file.executable}) {
            return {fmt::format("its output '{}' was modified", file.name)};
        }
        sum.add(file.name, found.stamp);
    }
    for (const std::string& name : files_on_disk(outputs)) {
        if (std::ranges::binary_search(outputs.files, name, {}, &wire::OutputT::name)) continue;
        return {fmt::format(fmt::runtime(name.ends_with('/') ? "its output '{}' is missing"
                                                             : "'{}' appeared among its outputs"),
                            name)};
    }
    return {.stamp = sum.total()};
}

Stamp OutputTree::publish(const OutputSet& outputs, const std::vector<std::string>& listed) {
    std::vector<std::string> unlisted;
    std::ranges::set_difference(outputs.paths(), listed, std::back_inserter(unlisted));
    ledger_.add(unlisted);

    // Folders are put together first, since that can fail for what the action wrote.
    StampSum sum(outputs);
    std::vector<std::pair<std::string, std::string>> folders;
    for (const std::string& name : outputs.declared) {
        if (!name.ends_with('/')) continue;
        const std::string staged =
            folders.emplace_back(new_staging(), join_path(outputs.platform, folder_of(name))).first;
        make_folders(staged);
        for (const wire::OutputT& file : outputs.files) {
            if (!file.name.starts_with(name)) continue;
            const std::string destination =
                join_path(staged, std::string_view(file.name).substr(name.size()));
            const std::optional<Stamp> stamp =
                make_parent(destination) ? move_and_stamp(file.path, destination) : std::nullopt;
            if (!stamp) throw_system_error(file.name, "write");
            sum.add(file.name, *stamp);
        }
    }
    if (outputs.declared.size() > 1) check_ways(outputs);
    for (const auto& [staged, path] : folders) move_folder(staged, path);
    for (const wire::OutputT& file : outputs.files) {
        if (std::ranges::find(outputs.declared, file.name) == outputs.declared.end()) continue;
        sum.add(file.name, move_file(file.path, join_path(outputs.platform, file.name)));
    }
    return sum.total();
}

void OutputTree::remove(const Ledger::Paths& paths, const Ledger::Paths& kept) const {
    for (const std::string& path : std::views::reverse(paths)) {
        if (passes_link(path)) continue;
        if (!path.ends_with('/')) remove_file(path_of(path));
        for (std::string_view folder = folder_of(path); !folder.empty(); folder = folder_of(folder)) {
            if (kept.contains(std::string(folder) + '/') ||
                (rmdir(path_of(folder).c_str()) != 0 && errno != ENOENT))
                break;
        }
    }
}

// So that an action's outputs appear all or none.
void OutputTree::check_ways(const OutputSet& outputs) const {
    for (const std::string& name : outputs.declared) {
        const bool is_folder = name.ends_with('/');
        const std::string path = join_path(outputs.platform, is_folder ? folder_of(name) : name);
        const std::string to = path_of(path);
        if (!make_parent(to) || access(std::string(folder_of(to)).c_str(), W_OK) != 0)
            throw_unmovable(to, path);
        const std::optional<FileStatus> there = status_of(to.c_str());
        if (there && (there->type == FileStatus::Type::folder) != is_folder && rmdir(to.c_str()) != 0)
            throw Blocked(to, path);
    }
}

// Kiln makes no links, so what lies beyond one may be anybody's. A platform's whole folder may be one.
bool OutputTree::passes_link(std::string_view path) const {
    for (path = folder_of(path); !folder_of(path).empty(); path = folder_of(path)) {
        if (read_link(path_of(path))) return true;
    }
    return false;
}

// A declared output that is missing stands for itself.
std::vector<std::string> OutputTree::files_on_disk(const OutputSet& outputs) const {
    std::vector<std::string> names;
    const std::size_t prefix_size = path_of(outputs.platform).size() + 1;
    for (const std::string& name : outputs.declared) {
        std::error_code error;
        if (name.ends_with('/')) {
            for (fs::recursive_directory_iterator entry(path_of(join_path(outputs.platform, name)), error);
                 !error && entry != end(entry); entry.increment(error)) {
                if (!entry->is_directory(error)) names.push_back(entry->path().native().substr(prefix_size));
            }
        }
        if (error || !name.ends_with('/')) names.push_back(name);
    }
    return names;
}

Stamp OutputTree::move_file(const std::string& from, const std::string& path) const {
    const std::string to = path_of(path);
    std::optional<Stamp> stamp = move_and_stamp(from, to);
    if (!stamp && (errno == EISDIR ? rmdir(to.c_str()) == 0 : errno == ENOENT && make_parent(to)))
        stamp = move_and_stamp(from, to);
    if (!stamp) throw_unmovable(to, path);
    return *stamp;
}

void OutputTree::move_folder(const std::string& from, const std::string& path) const {
    const std::string to = path_of(path);
    if (make_parent(to) && rename(from.c_str(), to.c_str()) == 0) return;
    if (errno != ENOTEMPTY && errno != EEXIST) throw_unmovable(to, path);
    if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_EXCHANGE) == 0)
        return remove_tree(from);
    // NFS cannot exchange; there the folder is missing for an instant.
    const std::string old = from + "old";
    if (rename(to.c_str(), old.c_str()) != 0 || rename(from.c_str(), to.c_str()) != 0)
        throw_unmovable(to, path);
    remove_tree(old);
}

}  // namespace kiln::build
