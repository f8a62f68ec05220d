#include "coordinator/project/glob.hpp"

#include "common/name.hpp"
#include "common/text.hpp"

#include <algorithm>

namespace kiln::project {
namespace {

constexpr std::string_view any_folders = "**";

// Wildcard matching for letters within a name and for the parts of a path. Only the last wildcard ever
// needs to take more, so the time is at worst the product of the lengths.
template <class Pattern, class Subject, class IsWild, class Same>
bool match(const Pattern& pattern, const Subject& subject, IsWild is_wild, Same same) {
    std::size_t at = 0;
    std::size_t retry_at = 0;
    std::size_t retry_from = 0;
    for (std::size_t from = 0; from < subject.size();) {
        if (at < pattern.size() && is_wild(pattern[at])) {
            retry_at = ++at;
            retry_from = from;
        } else if (at < pattern.size() && same(pattern[at], subject[from])) {
            ++at;
            ++from;
        } else if (retry_at == 0) {
            return false;
        } else {
            at = retry_at;
            from = ++retry_from;
        }
    }
    while (at < pattern.size() && is_wild(pattern[at])) ++at;
    return at == pattern.size();
}

bool part_matches(std::string_view pattern, std::string_view part) {
    return match(
        pattern, part, [](char letter) { return letter == '*'; },
        [](char wanted, char letter) {
            return wanted == letter || (wanted == Glob::literal_star && letter == '*');
        });
}

}  // namespace

std::string Glob::normalize(std::string_view text) {
    return normalize_name(text.ends_with('/') ? join_path(text, any_folders) : text);
}

Glob::Glob(std::string_view text) {
    for (const std::string_view part : split(text, '/')) {
        // "**.png" is meant as "**/*.png".
        if (part.starts_with(any_folders) && part != any_folders) parts_.emplace_back(any_folders);
        parts_.emplace_back(part);
    }
    if (parts_.back() == any_folders) parts_.emplace_back("*");

    const std::string specials{'*', literal_star};
    prefix_ = text.substr(0, text.find_first_of(specials));
    suffix_ = parts_.back().substr(parts_.back().find_last_of(specials) + 1);
}

bool Glob::matches(std::string_view name) const {
    return name.starts_with(prefix_) && name.ends_with(suffix_) &&
           match(
               parts_, split(name, '/'), [](std::string_view part) { return part == any_folders; },
               part_matches);
}

bool Glob::can_enter(std::string_view folder) const {
    std::size_t at = 0;
    for (const std::string_view part : split(folder, '/')) {
        if (part.empty()) continue;
        if (parts_[at] == any_folders) return true;
        if (!part_matches(parts_[at], part)) return false;
        if (++at == parts_.size()) return false;
    }
    return true;
}

std::size_t Glob::max_depth() const {
    return std::ranges::find(parts_, any_folders) == parts_.end() ? parts_.size() - 1 : any_depth;
}

}  // namespace kiln::project
