#include "coordinator/service/page/survey.hpp"

#include "common/name.hpp"

#include <algorithm>

namespace kiln::service::page {

using project::EntryKind;
using project::Folder;

namespace {

bool has_free_placeholder(const project::Rule& rule) {
    for (std::size_t i = 0; i < rule.placeholders.size(); ++i) {
        if (!rule.placeholders[i].values && (rule.inputs.empty() || rule.inputs.front().uses_of(i) == 0))
            return true;
    }
    return false;
}

}  // namespace

bool has_unforeseen_outputs(const project::Platform& platform) {
    return platform.has_folder_outputs || std::ranges::any_of(platform.rules, has_free_placeholder);
}

BuiltFiles built_files_of(const build::Workspace& workspace, const project::Platform& platform) {
    BuiltFiles built;
    if (!has_unforeseen_outputs(platform)) return built;
    std::vector<const project::Rule*> free_rules;
    for (const project::Rule& rule : platform.rules) {
        if (has_free_placeholder(rule)) free_rules.push_back(&rule);
    }
    const build::Nodes& nodes = workspace.nodes;
    for (std::uint32_t number = 0; number < workspace.store.size(); ++number) {
        const graph::NodeId node{number};
        if (!nodes.has(node, build::flag::action) || nodes.platform(node) != platform.name) continue;
        const auto makes_it = [&](const project::Rule* rule) {
            return rule->outputs.front().match(nodes.text(node), rule->placeholders,
                                               [](const auto&) { return true; });
        };
        if (!nodes.has(node, build::flag::several_outputs) && std::ranges::none_of(free_rules, makes_it))
            continue;
        built.emplace(nodes.text(node), file_names_of(nodes, node));
    }
    return built;
}

std::vector<std::string> file_names_of(const build::Nodes& nodes, graph::NodeId action) {
    std::vector<std::string> names;
    for (wire::OutputT& file : nodes.output_files(action)) names.push_back(std::move(file.name));
    return names;
}

bool Survey::is_source(std::string_view name) {
    const std::optional<project::FolderEntry> entry = folder(folder_of(name)).find(leaf_of(name));
    return entry && entry->kind == EntryKind::file;
}

std::string Survey::source_of(const project::Platform& platform, std::string name) {
    project::Resolver resolver(platform, *this);
    // A rule stands at most once in a chain.
    for (std::size_t step = 0; step <= platform.rules.size() && is_name(name); ++step) {
        if (is_source(name)) return name;
        std::optional<project::Derivation> action = resolver.derivation(name);
        if (!action) action = resolver.owner(name);
        name = action ? action->input : "";
    }
    return {};
}

bool Survey::is_current() {
    for (auto& [name, listing] : listings_) {
        const std::optional<FileStatus> status = sources_.status(name);
        if (status && listing.stamp != Stamp::untrusted && status->stamp == listing.stamp) continue;
        const project::SourceTree::Listing now = list(name);
        if (Folder(now.folder).digest() != Folder(listing.folder).digest()) return false;
        listing.stamp = now.stamp;
    }
    return true;
}

Folder Survey::folder(std::string_view name) {
    if (const auto found = listings_.find(name); found != listings_.end())
        return Folder(found->second.folder);
    // Only through its parent, which is what keeps out ignored folders and links that leave the project.
    if (!name.empty()) {
        const std::optional<project::FolderEntry> entry = folder(folder_of(name)).find(leaf_of(name));
        if (!entry || entry->kind != EntryKind::folder) return {};
    }
    return Folder(listings_.emplace(name, list(name)).first->second.folder);
}

project::SourceTree::Listing Survey::list(std::string_view name) const {
    try {
        return sources_.list(name);
    } catch (const Error&) {
        return {Folder::encode({}), Stamp::untrusted};
    }
}

const std::vector<std::string>& Survey::files_of(const std::string& first_output) {
    const auto [entry, is_new] = files_.try_emplace(first_output);
    if (is_new && files_of_) entry->second = files_of_(first_output);
    return entry->second;
}

bool Survey::action_has(const std::string& first_output, std::string_view file) {
    return std::ranges::binary_search(files_of(first_output), file);
}

std::vector<std::string> Survey::action_files(const std::string& first_output) {
    return files_of(first_output);
}

void Survey::independently(std::size_t count, const std::function<void(std::size_t)>& step) {
    for (std::size_t i = 0; i < count; ++i) step(i);
}

const project::Platform& platform_named(const project::Project& project, const std::string& name) {
    if (name.empty()) return project.platforms.front();
    const auto found = std::ranges::find(project.platforms, name, &project::Platform::name);
    if (found == project.platforms.end()) throw UsageError("unknown platform '{}'", name);
    return *found;
}

}  // namespace kiln::service::page
