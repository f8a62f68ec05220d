#include "coordinator/build/layout.hpp"

#include "common/name.hpp"
#include "coordinator/build/output_tree.hpp"
#include "coordinator/project/project.hpp"

#include <unistd.h>

#include <filesystem>

namespace kiln::build {
namespace {

namespace fs = std::filesystem;

// In each state folder: the output folder that it is for.
constexpr std::string_view marker = "kiln-output-folder";

// Locking the folder itself writes nothing, so it works in a read-only tree.
void lock_folder(const File& folder, Observer& observer) {
    if (!folder || folder.try_lock()) return;
    observer.note(fmt::format("waiting for another build of {} to finish", folder.path()));
    folder.lock();
}

}  // namespace

std::string real_path(const std::string& path) {
    std::error_code error;
    std::string real = fs::weakly_canonical(fs::absolute(path), error);
    if (error) throw UsageError("{}: {}", path, error.message());
    if (real.size() > 1 && real.ends_with('/')) real.pop_back();
    return real;
}

Layout::Folders Layout::resolve(const Locations& locations) {
    const std::string top = project::find_project_root(locations.project);
    return {top, real_path(locations.out.value_or(join_path(top, "out"))),
            real_path(locations.state.value_or(join_path(top, ".kiln")))};
}

Layout::Layout(const Locations& locations, Use use, Observer& observer) : folders_(resolve(locations)) {
    if (folders_.out == root() || state_root() == root())
        throw UsageError("--out and --state cannot be the project's own folder");
    // Relative if the project can be moved with both. A state folder elsewhere may serve several projects.
    const bool moves_whole = is_within(folders_.out, root()) && is_within(state_root(), root());
    const std::string out_key =
        moves_whole ? fs::path(folders_.out).lexically_relative(root()).string() : folders_.out;
    state_ = join_path(state_root(),
                       out_key == "out" ? "for-out" : "for-" + digest_of(out_key).hex().substr(0, 16));

    lock_folder(project_lock_ = File::open(root()), observer);
    if (use == Use::write) make_folders(state_);
    if (status_of(state_.c_str())) lock_folder(state_lock_ = File::open(state_), observer);
    if (const std::string path = join_path(state_, marker); use == Use::write && !status_of(path.c_str())) {
        replace_file(path, [&](const File& file) { file.write(out_key); });
    }
}

void Layout::unlock() const {
    if (state_lock_) state_lock_.unlock();
    project_lock_.unlock();
}

void Layout::lock(Observer& observer) const {
    lock_folder(project_lock_, observer);
    lock_folder(state_lock_, observer);
}

std::vector<std::string> Layout::own_folders() const {
    std::vector<std::string> folders = {folders_.out, state_};
    for (const auto& [state, out] : states()) {
        // A state folder elsewhere may serve other projects, whose output folders mean nothing here.
        if (state != state_ && is_within(out, root()) && out != root())
            folders.insert(folders.end(), {state, out});
    }
    return folders;
}

void Layout::clean(Observer& observer) const {
    // The user made a folder that the project links to.
    const auto remove_if_empty = [&](const std::string& folder, std::string_view usual_name) {
        const std::string usual = join_path(root(), usual_name);
        if (!read_link(usual) || real_path(usual) != folder) rmdir(folder.c_str());
    };
    for (const auto& [state, out] : states()) {
        if (out == folders_.out || is_within(out, root())) {
            OutputTree tree(out, out_ledger_in(state));
            tree.remove_staging();
            tree.remove(tree.ledger().read());
            remove_if_empty(out, "out");
        } else if (status_of(out.c_str())) {
            // Without its ledger, nothing could remove those outputs later.
            observer.note(
                fmt::format("kept the outputs in {0} and their state; add --out {0} to remove them", out));
            continue;
        }
        remove_tree(state);
    }
    remove_if_empty(state_root(), ".kiln");
}

std::vector<std::pair<std::string, std::string>> Layout::states() const {
    std::vector<std::pair<std::string, std::string>> found;
    std::error_code missing;
    for (const fs::path& state : fs::directory_iterator(state_root(), missing)) {
        if (status_of((state / marker).c_str()))
            found.emplace_back(state, fs::path(root()) / File::open(state / marker).read_all());
    }
    return found;
}

}  // namespace kiln::build
