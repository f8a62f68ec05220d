#include "coordinator/service/page/catalogue.hpp"

#include "common/name.hpp"
#include "common/text.hpp"
#include "coordinator/project/glob_expansion.hpp"

#include <cstring>

namespace kiln::service::page {
namespace {

using project::Glob;

enum KindBit : unsigned { source = 1, output = 2, target = 4, level = 8, pack = 16 };

// A list that took longer to make is not waited for again.
constexpr std::chrono::seconds long_effort(1);
constexpr std::size_t max_words = 16;

bool is_level(const project::Platform& platform, std::string_view name) {
    return !name.ends_with(".dialogue") &&
           std::ranges::any_of(platform.rules, [&](const project::Rule& rule) {
               return rule.command.empty() &&
                      std::string_view("level").starts_with(rule.processor.prefix()) &&
                      rule.outputs.front().match(name, rule.placeholders,
                                                 [&](const project::Bindings& bindings) {
                                                     return rule.processor.expand(bindings) == "level";
                                                 });
           });
}

std::vector<std::string> own_folders_of(const build::Workspace& workspace) {
    std::vector<std::string> folders = workspace.layout.own_folders();
    std::ranges::move(workspace.caches_in_project(workspace.preferences), std::back_inserter(folders));
    return folders;
}

}  // namespace

NameList::NameList(const project::Project& project, const project::Platform& platform, Survey& survey,
                   const BuiltFiles& built) {
    const std::vector<Glob> targets(project.targets.begin(), project.targets.end());
    project::Resolver resolver(platform, survey);
    // What is built only when it is named, no glob finds.
    std::set<std::string> named(project.targets.begin(), project.targets.end());
    for (const auto& [first_output, files] : built) named.insert(files.begin(), files.end());
    std::erase_if(named,
                  [&](const std::string& name) { return Glob::is_glob(name) || !resolver.derivation(name); });
    std::vector<std::string> names;
    std::ranges::set_union(expand_glob(Glob("**"), project::GlobScope::all_names, platform, survey), named,
                           std::back_inserter(names));
    for (const std::string& name : names) {
        const bool is_source = survey.is_source(name);
        unsigned kinds = is_source ? source : 0U;
        if (!is_source || resolver.derivation(name)) {
            kinds |= output;
            if (std::ranges::any_of(targets, [&](const Glob& glob) { return glob.matches(name); }))
                kinds |= target;
            if (is_level(platform, name)) kinds |= level;
            if (may_be_pack(platform, name)) kinds |= pack;
        }
        entries_.push_back({names_.size(), folded_.size(), kinds});
        names_.append(name).push_back('\0');
        folded_.append(fold_case(name)).push_back('\0');
    }
}

NameList::Found NameList::search(const std::string& query, unsigned kinds, Slice slice) const {
    const std::string folded = fold_case(query);
    const std::optional<Glob> glob =
        query.find('*') == std::string::npos ? std::nullopt : std::optional(Glob(folded));
    const bool is_of_leaf = query.find('/') == std::string::npos;
    std::vector<std::string_view> words = split(folded, glob ? '*' : ' ');
    if (words.size() > max_words || query.find('\0') != std::string::npos)
        throw Refusal(400, fmt::format("a search has at most {} words or stars, and no NUL", max_words));
    // `**/` can stand for nothing at all.
    for (std::string_view& word : words) word.remove_prefix(glob && word.starts_with('/') ? 1 : 0);
    const std::string_view longest =
        words.empty() ? "" : std::ranges::max(words, {}, &std::string_view::size);

    Found found;
    std::array<std::vector<const Entry*>, 2> ranks;
    for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
        const auto* hit = static_cast<const char*>(memmem(folded_.data() + entry->folded_start,
                                                          folded_.size() - entry->folded_start,
                                                          longest.data(), longest.size()));
        if (hit == nullptr) break;
        const auto offset = static_cast<std::size_t>(hit - folded_.data());
        while (entry + 1 != entries_.end() && entry[1].folded_start <= offset) ++entry;
        const std::string_view name = &folded_[entry->folded_start];
        const auto occurs = [name](std::string_view word) {
            return name.find(word) != std::string_view::npos;
        };
        if (glob ? !glob->matches(is_of_leaf ? leaf_of(name) : name) : !std::ranges::all_of(words, occurs))
            continue;
        for (std::size_t bit = 0; bit < kind_names.size(); ++bit)
            found.by_kind[bit] += entry->kinds >> bit & 1;
        if ((entry->kinds & kinds) != 0)
            ranks[glob || longest.empty() || leaf_of(name).starts_with(longest) ? 0 : 1].push_back(&*entry);
    }
    for (const std::vector<const Entry*>& rank : ranks) {
        for (const Entry* entry : rank) {
            if (slice.holds(found.total++)) found.matches.push_back({&names_[entry->start], entry->kinds});
        }
    }
    return found;
}

Catalogue::Outline::Outline(const build::Workspace& workspace)
    : project(workspace.project),
      preferences(workspace.preferences),
      sources(project, own_folders_of(workspace)) {}

std::shared_ptr<const Catalogue::Outline> Catalogue::outline() {
    const std::scoped_lock lock(outline_mutex_);
    if (!outline_ || !is_current(outline_->project))
        service_.visit(
            [this](const build::Workspace& workspace) { outline_ = std::make_shared<Outline>(workspace); });
    return outline_;
}

Catalogue::Names Catalogue::names(const std::string& platform_name, std::uint64_t generation) {
    const std::shared_ptr<const Outline> current = outline();
    const project::Platform& platform = platform_named(current->project, platform_name);
    const std::scoped_lock lock(shelves_mutex_);
    Shelf& shelf = shelves_[platform.name];
    Edition& edition = shelf.edition;
    if (shelf.next.valid()) {
        if (shelf.next.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
            return {edition.list, true};
        edition = shelf.next.get();
    }

    const bool is_same_project = edition.outline == current;
    auto built = is_same_project ? edition.built : std::make_shared<const BuiltFiles>();
    if (has_unforeseen_outputs(platform) && (!is_same_project || shelf.generation != generation))
        service_.visit([&](const build::Workspace& workspace) {
            built = std::make_shared<BuiltFiles>(built_files_of(workspace, platform));
        });
    shelf.generation = generation;
    const bool is_same_build = is_same_project && (built == edition.built || *built == *edition.built);
    if (is_same_build && edition.survey->is_current()) return {edition.list};

    shelf.next = std::async(std::launch::async, [current, &platform, built] {
        const auto start = std::chrono::steady_clock::now();
        const auto files_of = [built](const std::string& first_output) {
            return built->contains(first_output) ? built->at(first_output) : std::vector<std::string>();
        };
        Edition next{current, built, std::make_unique<Survey>(current->sources, files_of)};
        next.list = std::make_shared<NameList>(current->project, platform, *next.survey, *built);
        next.effort = std::chrono::steady_clock::now() - start;
        return next;
    });
    if (edition.effort > long_effort) return {edition.list, true};
    edition = shelf.next.get();
    return {edition.list};
}

}  // namespace kiln::service::page
