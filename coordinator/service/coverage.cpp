#include "coordinator/service/coverage.hpp"

#include "common/name.hpp"

namespace kiln::service {
namespace {

std::pair<dev_t, ino_t> identity_of(const std::string& path) {
    struct stat status{};
    stat(path.c_str(), &status);
    return {status.st_dev, status.st_ino};
}

}  // namespace

Coverage::Coverage(build::Workspace& workspace, Watcher& watcher) : workspace_(workspace), watcher_(watcher) {
    watcher_.unwatch_all();
}

std::string Coverage::path_of(const Place& place) const {
    if (place.area == Area::sources) return workspace_.sources.path_of(place.folder);
    if (place.area == Area::system) return '/' + place.folder;
    return workspace_.tree_for(place.area == Area::intermediates).path_of(place.folder);
}

Coverage::Folder& Coverage::cover(const Place& place) {
    const auto [entry, is_new] = folders_.try_emplace(place, Folder{.since = round_});
    if (!is_new ||
        (!place.folder.empty() && !cover({place.area, std::string(folder_of(place.folder))}).is_watched))
        return entry->second;

    const std::string path = path_of(place);
    // Taken first, so that a change between the two shows as a displacement.
    entry->second.identity = identity_of(path);
    if (place.folder.empty() || read_link(path)) anchors_.insert(place);
    const std::optional<std::string> obstacle = watcher_.watch(place, path);
    entry->second.is_watched = !obstacle;
    if (obstacle && !obstacle->empty() && place.area != Area::system && !std::exchange(has_warned_, true)) {
        workspace_.observer.note(fmt::format(
            "cannot watch {}: {}. Files that are not watched are checked at each request, which is slower",
            path, *obstacle));
    }
    return entry->second;
}

const Coverage::Folder* Coverage::find(const Place& place) const {
    const auto entry = folders_.find(place);
    return entry != folders_.end() ? &entry->second : nullptr;
}

std::vector<std::pair<Place, Coverage::Folder>> Coverage::drop(const Place& place) {
    std::vector<std::pair<Place, Folder>> dropped;
    const auto take = [&](std::map<Place, Folder>::iterator entry) {
        watcher_.unwatch(entry->first);
        anchors_.erase(entry->first);
        dropped.emplace_back(entry->first, std::move(entry->second));
        return folders_.erase(entry);
    };
    const auto own = folders_.find(place);
    if (own == folders_.end()) return dropped;
    const Place below{place.area, place.folder.empty() ? "" : place.folder + '/'};
    take(own);
    for (auto entry = folders_.lower_bound(below); entry != folders_.end() &&
                                                   entry->first.area == below.area &&
                                                   entry->first.folder.starts_with(below.folder);)
        entry = take(entry);
    return dropped;
}

std::vector<Place> Coverage::find_displaced(bool has_new_mounts) const {
    std::vector<Place> displaced;
    const auto check = [&](const Place& place, const Folder& folder) {
        if ((folder.is_watched || place.folder.empty()) && identity_of(path_of(place)) != folder.identity)
            displaced.push_back(place);
    };
    if (has_new_mounts) {
        for (const auto& [place, folder] : folders_) check(place, folder);
    } else {
        for (const Place& place : anchors_) check(place, folders_.at(place));
    }
    return displaced;
}

}  // namespace kiln::service
