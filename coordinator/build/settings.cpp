#include "coordinator/build/settings.hpp"

#include "common/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::build {
namespace {

using wire::SettingType;

std::string_view describe(SettingType type) {
    constexpr std::array descriptions = {"true or false", "a whole number", "a number", "text in quotes",
                                         "a list of texts"};
    return descriptions.at(static_cast<std::size_t>(type));
}

bool is_bound(const project::Pattern& pattern, const project::Bindings& bindings) {
    return std::ranges::none_of(pattern.pieces(), [&](const project::Pattern::Piece& piece) {
        return piece.placeholder && bindings[*piece.placeholder].empty();
    });
}

void assign(wire::SettingT& result, const wire::SettingT& declared, const project::Setting& given,
            const project::Bindings& bindings) {
    const auto reject = [&](const std::string& requirement) {
        throw UsageError("{}: setting '{}' must be {}", given.place, declared.name, requirement);
    };
    const bool widens = (declared.type == SettingType::real && given.type == SettingType::integer) ||
                        (declared.type == SettingType::text_list && given.type == SettingType::text);
    if (given.type != declared.type && !widens) reject(std::string(describe(declared.type)));

    if (declared.type == SettingType::integer || declared.type == SettingType::real) {
        const double number =
            given.type == SettingType::real ? given.real : static_cast<double>(given.integer);
        const bool in_range = number >= declared.minimum && number <= declared.maximum;
        if (!in_range) reject(fmt::format("from {} to {}", declared.minimum, declared.maximum));
        if (declared.type == SettingType::real) result.real = number;
    }
    if (declared.type != SettingType::real) result.integer = given.integer;

    result.texts.clear();
    for (const project::Pattern& pattern : given.texts) {
        const std::string& text = result.texts.emplace_back(pattern.expand(bindings));
        if (declared.choices.empty() || !is_bound(pattern, bindings)) continue;
        if (std::ranges::find(declared.choices, text) == declared.choices.end()) {
            reject(fmt::format("one of {}, not '{}'{}", fmt::join(declared.choices, ", "), text,
                               suggest(text, declared.choices)));
        }
    }
}

}  // namespace

std::vector<wire::SettingT> resolve_settings(const wire::ProcessorT& processor, const project::Rule& rule,
                                             const project::Bindings& bindings) {
    std::vector<wire::SettingT> result = processor.settings;
    for (wire::SettingT& setting : result) {
        setting.help.clear();
        setting.choices.clear();
        setting.minimum = setting.maximum = 0;
    }
    const auto apply = [&](const project::Settings& settings) {
        for (const auto& [name, given] : settings) {
            const auto declared = std::ranges::find(processor.settings, name, &wire::SettingT::name);
            if (declared == processor.settings.end()) {
                std::vector<std::string> names;
                std::ranges::transform(processor.settings, std::back_inserter(names), &wire::SettingT::name);
                throw UsageError("{}: processor '{}' has no setting '{}'{}", given.place, processor.name,
                                 name, suggest(name, names));
            }
            assign(result[static_cast<std::size_t>(declared - processor.settings.begin())], *declared, given,
                   bindings);
        }
    };
    apply(rule.settings);
    for (const auto& [placeholder, by_value] : rule.settings_by_value) {
        if (const auto own = by_value.find(bindings[placeholder]); own != by_value.end()) apply(own->second);
    }
    return result;
}

}  // namespace kiln::build
