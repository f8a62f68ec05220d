#include "vfs/sandbox/tool_view.hpp"

#include "common/name.hpp"
#include "vfs/action_view.hpp"
#include "vfs/output_files.hpp"
#include "vfs/tool_paths.hpp"

#include <algorithm>

namespace kiln::vfs {
namespace {

using wire::EntryType;
using wire::QueryKind;

std::string key_of(QueryKind kind, std::string_view name, std::string_view platform) {
    std::string key(1, static_cast<char>(kind));
    if (kind == QueryKind::file) key.append(platform).push_back('/');
    return key.append(name);
}

FolderEntry parse_entry(std::string_view text) {
    const std::size_t slash = text.find('/');
    if (slash == std::string_view::npos) return {std::string(text)};
    return {std::string(text.substr(0, slash)),
            slash + 1 == text.size() ? EntryType::folder : EntryType::link,
            std::string(text.substr(slash + 1))};
}

}  // namespace

std::optional<std::string_view> name_at(std::string_view path) {
    if (!is_within(path, project_path)) return std::nullopt;
    return path.substr(std::min(path.size(), project_path.size() + 1));
}

void ToolView::begin(const wire::JobT& job, std::vector<wire::AnswerT> known) {
    if (std::exchange(revision_, job.tool->revision) != job.tool->revision) lasting_.clear();
    if (lasting_.size() > lasting_limit_) {
        std::erase_if(lasting_, [&](const auto& entry) {
            return entry.second.answer.kind < QueryKind::system && entry.second.used_in != action_;
        });
        lasting_limit_ = 2 * lasting_.size() + 8192;
    }
    job_ = &job;
    ++action_;
    folder_.type = EntryType::folder;
    has_read_library_cache_ = false;
    current_ = {};
    libraries_ = {};
    accesses_.clear();
    warnings_.clear();
    folders_.clear();
    const std::vector<std::string_view> given = wire::given_names(job);
    given_ = {given.begin(), given.end()};
    for (const std::string_view name : given_) imply_folders_above(name);
    for (const std::string& output : job.outputs) imply_folders_above(output);
    for (wire::AnswerT& answer : known) {
        Entry& entry = current_[key_of(answer.kind, answer.name, job.tool->platform)];
        entry.answer = std::move(answer);
    }
}

wire::AnswerT& ToolView::look(const std::string& path) {
    if (const std::optional<std::string_view> name = name_at(path)) {
        if (name->empty() || implies_folder(path)) return folder_;
        if (!is_name(*name)) return nothing_;
        wire::AnswerT& found = answer(QueryKind::file, *name);
        if (found.type != EntryType::none) imply_folders_above(*name);
        return found;
    }
    if (const auto fixture = fixtures().find(path); fixture != fixtures().end()) return fixture->second;
    const bool may_exist = is_name(path.substr(1)) && reach_of(path, job_->tool->roots) != Reach::none;
    return may_exist ? answer(QueryKind::system, path) : nothing_;
}

std::vector<FolderEntry> ToolView::list(const std::string& folder) {
    std::vector<FolderEntry> entries;
    std::vector<std::string> leaves;
    if (const std::optional<std::string_view> name = name_at(folder)) {
        const wire::AnswerT& listing = answer(QueryKind::listing, *name);
        leaves = listing.names;
        const std::string prefix = name->empty() ? std::string() : std::string(*name) + '/';
        for (auto given = given_.lower_bound(prefix); given != given_.end() && given->starts_with(prefix);
             ++given)
            add_to_listing(leaves, *name, *given);
        if (leaves.empty() && !listing.problem.empty()) warnings_.insert(listing.problem);
    } else {
        if (reach_of(folder, job_->tool->roots) != Reach::none)
            leaves = answer(QueryKind::system_listing, folder).names;
        for (const auto& [path, fixture] : fixtures()) {
            if (path == folder || parent_of(path) != folder) continue;
            const std::string_view leaf = leaf_of(path);
            std::erase_if(leaves, [&](const std::string& real) { return parse_entry(real).name == leaf; });
            entries.push_back({std::string(leaf), fixture.type, fixture.target});
        }
    }
    std::ranges::transform(leaves, std::back_inserter(entries), parse_entry);
    std::ranges::sort(entries, {}, &FolderEntry::name);
    const auto repeats = std::ranges::unique(entries, {}, &FolderEntry::name);
    entries.erase(repeats.begin(), repeats.end());
    return entries;
}

void ToolView::fetch(wire::AnswerT& file) {
    if (file.kind == QueryKind::sandbox || file.has_bytes || !file.path.empty()) return;
    source_.fetch(file);
    check_usable(file);
}

void ToolView::note_opened(std::string_view path) {
    const std::string_view leaf = leaf_of(path);
    if (path == library_cache_path) {
        has_read_library_cache_ = true;
    } else if (has_read_library_cache_ &&
               (leaf.ends_with(".so") || leaf.find(".so.") != std::string_view::npos) &&
               libraries_.emplace(leaf).second) {
        record(QueryKind::library, leaf);
    }
}

wire::AnswerT& ToolView::answer(QueryKind kind, std::string_view name) {
    const std::string key = key_of(kind, name, job_->tool->platform);
    // Under an output's name, this action sees the source, and all others the output.
    const bool is_shared = kind != QueryKind::file || !is_declared_output(job_->outputs, name);
    const auto given = current_.find(key);
    Entry& entry = given != current_.end() ? given->second : (is_shared ? lasting_ : current_)[key];
    const bool is_first_use = std::exchange(entry.used_in, action_) != action_;
    const bool is_keyed = kind == QueryKind::file ? !given_.contains(name) : name != library_cache_path;
    if (is_first_use && is_keyed) record(kind, name);

    wire::AnswerT& found = entry.answer;
    // A worker keeps a project's file only while an action that has fetched it runs.
    if (is_first_use && kind == QueryKind::file && given == current_.end()) found.path.clear();
    if (found.presence != wire::Presence::present && found.presence != wire::Presence::absent)
        found = std::move(source_.ask({wire::query(kind, std::string(name))}).at(0));
    check_usable(found);
    if (kind == QueryKind::file && !found.problem.empty()) warnings_.insert(found.problem);
    return found;
}

void ToolView::record(QueryKind kind, std::string_view name) {
    accesses_.emplace_back(wire::query(kind, std::string(name))).starts_round = true;
}

void ToolView::imply_folders_above(std::string_view name) {
    while (!(name = folder_of(name)).empty() && folders_.insert(join_path(project_path, name)).second) {
    }
}

Fixtures& ToolView::fixtures() {
    std::optional<Fixtures>& fixtures = fixtures_[job_->tool->network ? 1 : 0];
    if (!fixtures) fixtures = make_fixtures(job_->tool->network);
    return *fixtures;
}

}  // namespace kiln::vfs
