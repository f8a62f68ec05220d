#include "coordinator/project/references.hpp"

#include "common/name.hpp"

#include <algorithm>

namespace kiln::project {
namespace {

// Empty if there is none. Other braces are only part of a file's name.
std::string_view first_placeholder(const Platform& platform, std::string_view reference) {
    for (std::size_t open = reference.find('{'); open != std::string_view::npos;
         open = reference.find('{', open + 1)) {
        const std::size_t close = reference.find('}', open);
        if (close == std::string_view::npos) break;
        const std::string_view name = reference.substr(open + 1, close - open - 1);
        if (platform.bindable.contains(name)) return name;
    }
    return {};
}

std::vector<std::string> values_of(const Derivation& action, const std::string& placeholder) {
    const Rule& rule = *action.rule;
    if (rule.closure && rule.closure->bound.contains(placeholder)) {
        std::vector<std::string> values;
        for (const Pattern& value : rule.closure->bound.at(placeholder))
            values.push_back(value.expand(action.bindings));
        return values;
    }
    const auto own = std::ranges::find(rule.placeholders, placeholder, &Placeholder::name);
    if (own == rule.placeholders.end()) {
        throw Error(
            "the rule at {0} gives {{{1}}} no value: put {{{1}}} in its output, or list the values as "
            "`bind.{1} = [...]`",
            rule.place, placeholder);
    }
    return {action.bindings[static_cast<std::size_t>(own - rule.placeholders.begin())]};
}

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
    std::string result;
    for (std::size_t found = 0; (found = text.find(from)) != std::string_view::npos;
         text.remove_prefix(found + from.size()))
        result.append(text.substr(0, found)).append(to);
    return result.append(text);
}

}  // namespace

bool is_open_reference(const Platform& platform, std::string_view reference) {
    return !first_placeholder(platform, reference).empty();
}

bool refers_to_pack(const Platform& platform, std::string_view reference) {
    return std::ranges::any_of(platform.rules, [&](const Rule& rule) {
        if (!rule.closure || !rule.closure->is_pack) return false;
        std::string name(reference);
        for (const auto& [placeholder, values] : rule.placeholders) {
            if (values && !values->empty())
                name = replaced(name, fmt::format("{{{}}}", placeholder), values->front());
        }
        return may_be_pack(platform, name);
    });
}

std::vector<std::string> bind_reference(const Platform& platform, const Derivation& action,
                                        std::string_view reference, std::set<std::string>& used) {
    std::vector<std::string> names = {std::string(reference)};
    // The placeholders come from the reference alone, so a brace in a value stays text.
    for (std::string rest(reference); is_open_reference(platform, rest);) {
        const std::string placeholder(first_placeholder(platform, rest));
        const std::string braced = fmt::format("{{{}}}", placeholder);
        std::vector<std::string> bound;
        for (const std::string& value : values_of(action, placeholder)) {
            used.insert(fmt::format("{}={}", placeholder, value));
            for (const std::string& name : names) bound.push_back(replaced(name, braced, value));
        }
        names = std::move(bound);
        rest = replaced(rest, braced, "/");
    }
    if (const auto bad = std::ranges::find_if_not(names, is_name); bad != names.end())
        throw Error("'{}' cannot be a name", *bad);
    return names;
}

}  // namespace kiln::project
