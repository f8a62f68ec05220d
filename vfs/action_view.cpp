#include "vfs/action_view.hpp"

#include "common/name.hpp"

#include <algorithm>

namespace kiln::vfs {
namespace {

using wire::Presence;
using wire::QueryKind;

constexpr std::size_t max_open_files = 8;

std::string file_name(std::string_view path) {
    std::string name = normalize_name(path);
    if (name.empty()) throw Error("'{}' is not the name of a file", path);
    return name;
}

}  // namespace

void add_to_listing(std::vector<std::string>& leaves, std::string_view folder, std::string_view name) {
    if (name.size() <= folder.size() || !is_within(name, folder)) return;
    const std::string_view rest = name.substr(folder.empty() ? 0 : folder.size() + 1);
    leaves.emplace_back(rest.substr(0, std::min(rest.find('/'), rest.size()) + 1));
}

ActionView::ActionView(const wire::JobT& job, FileSource& source, std::vector<wire::AnswerT> known)
    : source_(source) {
    for (const std::string_view name : wire::given_names(job)) given_.insert(name);
    for (wire::AnswerT& answer : known) {
        Entry& entry = entries(answer.kind)[answer.name];
        entry.answer = std::move(answer);
    }
}

void ActionView::depend(const std::vector<std::string>& paths) {
    std::vector<std::string> names;
    std::ranges::transform(paths, std::back_inserter(names), file_name);
    observe(QueryKind::file, names);
    for (const std::string& name : names) check_usable(entries(QueryKind::file).at(name).answer);
}

void ActionView::depend_statically(const std::vector<std::string>& paths) {
    depend(paths);
    for (const std::string& path : paths) {
        if (const wire::AnswerT* file = find(path)) declared_static_.insert(file->name);
    }
}

const wire::AnswerT* ActionView::find(std::string_view path) {
    const wire::AnswerT& found = answer(QueryKind::file, file_name(path));
    return found.presence == Presence::present ? &found : nullptr;
}

void ActionView::read(std::string_view path, std::uint64_t offset, std::span<char> buffer) {
    wire::AnswerT& file = answer(QueryKind::file, file_name(path));
    if (file.presence == Presence::absent) throw Error("'{}' does not exist, and no rule builds it", path);
    if (offset > file.size || buffer.size() > file.size - offset) {
        throw Error("the processor read past the end of '{}'", path);
    }
    if (!buffer.empty() && !reader_for(file).read(offset, buffer)) throw changed(file);
}

std::vector<std::string> ActionView::list(std::string_view folder) {
    const std::string name = normalize_name(folder);
    std::vector<std::string> leaves = answer(QueryKind::listing, name).names;
    for (const std::string_view dependency : given_) add_to_listing(leaves, name, dependency);
    for (const std::string_view dependency : declared_static_) add_to_listing(leaves, name, dependency);
    std::ranges::sort(leaves);
    leaves.erase(std::unique(leaves.begin(), leaves.end()), leaves.end());
    return leaves;
}

const std::vector<std::string>& ActionView::glob(std::string_view pattern) {
    return answer(QueryKind::glob, file_name(pattern.ends_with('/') ? join_path(pattern, "**") : pattern))
        .names;
}

void ActionView::close_files() {
    while (!open_files_.empty()) close_oldest_file();
}

std::unordered_map<std::string, ActionView::Entry>& ActionView::entries(QueryKind kind) {
    return entries_.at(static_cast<std::size_t>(kind));
}

void ActionView::observe(QueryKind kind, std::span<const std::string> names) {
    std::vector<wire::QueryT> unanswered;
    std::vector<Entry*> destinations;
    const std::size_t round_start = accesses_.size();
    for (const std::string& name : names) {
        const auto [position, is_new] = entries(kind).try_emplace(name);
        Entry& entry = position->second;
        if (is_new) {
            unanswered.push_back(wire::query(kind, name));
            destinations.push_back(&entry);
        }
        if (std::exchange(entry.recorded, true) || (kind == QueryKind::file && given_.contains(name)))
            continue;
        accesses_.push_back(wire::query(kind, name));
        accesses_.back().starts_round = accesses_.size() == round_start + 1;
    }
    if (unanswered.empty()) return;
    std::vector<wire::AnswerT> answers = source_.ask(std::move(unanswered));
    for (std::size_t i = 0; i < destinations.size(); ++i) destinations[i]->answer = std::move(answers.at(i));
}

wire::AnswerT& ActionView::answer(QueryKind kind, const std::string& name) {
    observe(kind, {&name, 1});
    wire::AnswerT& found = entries(kind).at(name).answer;
    check_usable(found);
    return found;
}

VerifiedReader& ActionView::reader_for(wire::AnswerT& file) {
    const auto open =
        std::ranges::find(open_files_, &file, [](const auto& reader) { return &reader.expected(); });
    if (open != open_files_.end()) return *open;
    if (file.path.empty() && !file.has_bytes) source_.fetch(file);
    check_usable(file);
    if (open_files_.size() == max_open_files) close_oldest_file();
    return open_files_.emplace_back(file);
}

void ActionView::close_oldest_file() {
    const wire::AnswerT& file = open_files_.front().expected();
    const bool intact = open_files_.front().finish();
    open_files_.pop_front();
    if (!intact) throw changed(file);
}

}  // namespace kiln::vfs
