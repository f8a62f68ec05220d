#include "coordinator/service/freshness.hpp"

#include "common/name.hpp"
#include "coordinator/build/outside_world.hpp"

#include <algorithm>

namespace kiln::service {
namespace {

using build::Kind;
namespace flag = build::flag;

Place place_of(Area area, std::string_view folder) {
    return {area, std::string(area == Area::system && folder.starts_with('/') ? folder.substr(1) : folder)};
}

std::string name_of(const Change& change) {
    return change.leaf.empty() ? change.place.folder : join_path(change.place.folder, change.leaf);
}

bool has_entry_changed(const std::optional<project::FolderEntry>& entry, mode_t mode) {
    if (!entry) return mode != 0;
    return !(entry->kind == project::EntryKind::file
                 ? S_ISREG(mode)
                 : entry->kind == project::EntryKind::folder && S_ISDIR(mode));
}

}  // namespace

Freshness::Freshness(build::Workspace& workspace, Watcher& watcher, graph::NodeArray<Standing>& standings)
    : workspace_(workspace),
      watcher_(watcher),
      standings_(workspace.nodes, standings),
      coverage_(workspace, watcher) {
    // The project files are read at each request. This is so that an edit to one wakes the service.
    for (const std::string& name : workspace.project.files)
        coverage_.cover(place_of(Area::sources, folder_of(name)));
    // An output tree keeps its root open, so another folder in its place must be noticed.
    for (const bool is_intermediate : {false, true}) {
        workspace.tree_for(is_intermediate).create();
        coverage_.cover({is_intermediate ? Area::intermediates : Area::outputs, ""});
    }
}

void Freshness::catch_up() {
    const Watcher::Changes changes = watcher_.take();
    drop_moved_folders(changes);

    apply(changes);

    std::vector<Check> checks;
    checks.reserve(polled_.size());
    for (const NodeId node : polled_) {
        if (standings_.is_current(node)) checks.push_back({node});
    }
    for_each(checks.size(), [&](std::size_t i) { checks[i].has_changed = !is_unchanged(checks[i].node); });
    for (const Check& check : checks) {
        if (check.has_changed) doubt(check.node);
    }
}

// A folder that was replaced during the pass is dropped first, so that it is watched anew and its nodes are
// checked. Other events come last, since they may be for what the pass has read.
void Freshness::learn(std::span<const NodeId> examined, std::span<const NodeId> forgotten) {
    const Watcher::Changes changes = watcher_.take();
    drop_moved_folders(changes);
    coverage_.next_round();
    standings_.raise(examined);
    for (const NodeId action : forgotten) standings_.doubt(action);
    std::vector<Check> checks;
    checks.reserve(examined.size());
    for (const NodeId node : examined) checks.push_back(cover(node));
    for_each(checks.size(), [&](std::size_t i) { examine(checks[i]); });
    for (const Check& check : checks) {
        if (check.is_heard) {
            polled_.erase(check.node);
        } else if (polled_.insert(check.node).second && check.is_hard_link) {
            has_new_hard_link_ = true;
        }
        if (check.has_changed) doubt(check.node);
    }
    apply(changes);
}

void Freshness::drop_moved_folders(const Watcher::Changes& changes) {
    is_lost_ = is_lost_ || changes.are_incomplete;
    for (const Change& change : changes.list) drop({change.place.area, name_of(change)});
    for (const Place& place : coverage_.find_displaced(changes.has_new_mounts)) drop(place);
}

void Freshness::drop(const Place& place) {
    for (const auto& [where, folder] : coverage_.drop(place)) {
        is_lost_ = is_lost_ || where.folder.empty();
        for (const NodeId node : folder.residents) {
            is_resident_[node] = false;
            doubt(node);
        }
    }
}

void Freshness::apply(const Watcher::Changes& changes) {
    std::set<Place> system_folders;
    for (const Change& change : changes.list) {
        if (change.place.area == Area::sources) {
            apply_to_source(change);
        } else if (change.place.area == Area::system) {
            system_folders.insert(change.place);
        } else {
            apply_to_output(change);
        }
    }
    for (const Place& place : system_folders) {
        const Coverage::Folder* folder = coverage_.find(place);
        for (const NodeId node : folder != nullptr ? folder->residents : std::vector<NodeId>()) suspect(node);
    }
    if (std::exchange(has_new_hard_link_, false)) doubt_hard_links();
}

// A new link's other name may be any source's, and that one had no event.
void Freshness::doubt_hard_links() {
    std::vector<Check> checks;
    for (std::uint32_t number = 0; number < workspace_.store.size(); ++number) {
        const NodeId node{number};
        if (standings_.is_current(node) && nodes_.kind(node) == Kind::source && !polled_.contains(node))
            checks.push_back({node});
    }
    for_each(checks.size(), [&](std::size_t i) { examine(checks[i]); });
    for (const Check& check : checks) {
        if (check.is_hard_link) doubt(check.node);
    }
}

bool Freshness::polls_sources() const {
    return std::ranges::any_of(polled_, [this](NodeId node) {
        return standings_.is_current(node) &&
               (nodes_.kind(node) == Kind::source || nodes_.kind(node) == Kind::folder);
    });
}

void Freshness::apply_to_source(const Change& change) {
    const std::string name = name_of(change);
    if (change.leaf.empty() || workspace_.sources.is_excluded(name)) return;
    // One that has failed is not current, but whoever waits for it should try again.
    for (const Kind kind : {Kind::source, Kind::folder}) {
        const std::optional<NodeId> node = nodes_.find(kind, name);
        if (!node) continue;
        if (!standings_.is_current(*node)) ++edits_;
        change.is_structural ? doubt(*node) : suspect(*node);
    }
    if (!change.is_structural) return;
    struct stat status{};
    lstat(workspace_.sources.path_of(name).c_str(), &status);
    has_new_hard_link_ = has_new_hard_link_ || (S_ISREG(status.st_mode) && status.st_nlink > 1);
    const std::optional<NodeId> folder = nodes_.find(Kind::folder, change.place.folder);
    if (folder && standings_.is_current(*folder) &&
        has_entry_changed(nodes_.folder(*folder).find(change.leaf), status.st_mode)) {
        standings_.doubt_listing(*folder);
        ++edits_;
    }
}

void Freshness::apply_to_output(const Change& change) {
    const std::string path = name_of(change);
    if (const std::optional<NodeId> node = nodes_.find(Kind::name, path)) suspect(*node);
    for (std::string_view above = path; !several_outputs_.empty() && !above.empty();
         above = folder_of(above)) {
        const auto action = several_outputs_.find(place_of(change.place.area, above));
        if (action == several_outputs_.end()) continue;
        // A folder that has appeared in it is not watched yet, and checking all its files for each event
        // would be slow.
        if (above.size() < path.size()) standings_.doubt(action->second);
        suspect(action->second);
    }
}

void Freshness::suspect(NodeId node) {
    if (standings_.is_current(node) && !is_unchanged(node)) doubt(node);
}

void Freshness::doubt(NodeId node) {
    const Kind kind = nodes_.kind(node);
    if (kind == Kind::folder) standings_.doubt_all_in(node);
    const bool was_current = standings_.doubt(node);
    if (kind != Kind::name) ++edits_;
    // All nodes depend on the processors' identities.
    if (was_current && (kind == Kind::program_file || kind == Kind::plugin)) is_lost_ = true;
}

Freshness::Check Freshness::cover(NodeId node) {
    Check check{node};
    const Kind kind = nodes_.kind(node);
    const std::string_view text = nodes_.text(node);
    if (kind == Kind::program_file || kind == Kind::plugin) {
        // Their paths pass through links. The watch only wakes the service.
        if (kind == Kind::program_file) coverage_.cover(place_of(Area::system, folder_of(text)));
        check.is_heard = false;
    } else if (nodes_.has(node, flag::stamped) && (kind == Kind::source || kind == Kind::folder)) {
        settle(check, place_of(Area::sources, kind == Kind::folder ? text : folder_of(text)),
               kind == Kind::folder);
    } else if (nodes_.has(node, flag::stamped)) {
        const std::string path = workspace_.system.on_disk(text);
        settle(check, place_of(Area::system, kind == Kind::system ? folder_of(path) : path), true);
    } else if (nodes_.has(node, flag::action)) {
        const Area area = nodes_.has(node, flag::intermediate) ? Area::intermediates : Area::outputs;
        if (!nodes_.has(node, flag::several_outputs)) {
            settle(check, place_of(area, folder_of(nodes_.view(node).name())), true);
            return check;
        }
        const build::OutputSet outputs = workspace_.outputs_of(node);
        std::set<std::string> folders;
        for (const std::string& path : outputs.paths()) folders.emplace(folder_of(path));
        for (const std::string& folder : folders) {
            is_resident_[node] = false;
            const Coverage::Folder* known = coverage_.find({area, folder});
            settle(check, {area, folder},
                   known == nullptr || std::ranges::count(known->residents, node) == 0);
        }
        for (const std::string& name : outputs.declared)
            several_outputs_[{
                area, join_path(outputs.platform, name.ends_with('/') ? folder_of(name) : name)}] = node;
    }
    return check;
}

void Freshness::settle(Check& check, const Place& place, bool is_resident) {
    Coverage::Folder& folder = coverage_.cover(place);
    if (is_resident && !std::exchange(is_resident_[check.node], true)) folder.residents.push_back(check.node);
    check.is_heard = check.is_heard && folder.is_watched;
    check.is_new = check.is_new || coverage_.is_new(folder);
}

void Freshness::examine(Check& check) const try {
    const NodeId node = check.node;
    const Kind kind = nodes_.kind(node);
    if (!check.is_heard || !nodes_.has(node, flag::stamped | flag::action)) return;
    if (kind == Kind::source) {
        // Through another name, a file can change without an event in this folder.
        const std::string path = workspace_.sources.path_of(nodes_.text(node));
        struct stat status{};
        const bool is_file = lstat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
        check.is_hard_link = is_file && status.st_nlink > 1;
        check.is_heard = is_file && !check.is_hard_link;
        check.has_changed = check.is_heard && check.is_new &&
                            FileStatus::from(status).stamp != nodes_.stamp(node) &&
                            hash_file(path).content != build::content_of(*nodes_.value(node));
    } else if (kind == Kind::folder && nodes_.stamp(node) == Stamp::untrusted) {
        const project::SourceTree::Listing listing =
            workspace_.sources.list(nodes_.text(node), nodes_.folder(node));
        check.is_heard = !listing.has_links;
        check.has_changed = listing.folder != nodes_.view(node).value();
    } else {
        check.has_changed = check.is_new && !is_unchanged(node);
    }
} catch (const Error&) {
    check.has_changed = true;
}

// A folder's stamp changes with every save in it, so its entries are compared.
bool Freshness::is_unchanged(NodeId node) const try {
    if (build::looks_unchanged(workspace_, node)) return true;
    return nodes_.kind(node) == Kind::folder &&
           workspace_.sources.list(nodes_.text(node), nodes_.folder(node)).folder ==
               nodes_.view(node).value();
} catch (const Error&) {
    return false;
}

void Freshness::for_each(std::size_t count, const std::function<void(std::size_t)>& body) const {
    constexpr std::size_t stretch = 512;
    const auto visit = [&](std::size_t number) {
        for (std::size_t i = number * stretch; i < std::min(count, (number + 1) * stretch); ++i) body(i);
    };
    if (count <= stretch) return visit(0);
    workspace_.pool.for_each((count + stretch - 1) / stretch, visit);
}

}  // namespace kiln::service
