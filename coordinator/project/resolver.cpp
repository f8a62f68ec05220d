#include "coordinator/project/resolver.hpp"

#include "common/name.hpp"
#include "common/text.hpp"
#include "coordinator/project/glob.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::project {
namespace {

using RuleVisitor = std::function<bool(const Rule&, const Bindings&)>;

// Offers each way that a rule outside the chain has the name as an output, until one is taken.
bool match_outputs(const Platform& platform, std::string_view name, const Chain* chain,
                   const RuleVisitor& accept) {
    for (const Rule& rule : platform.rules) {
        for (const Pattern& output : rule.outputs) {
            if (!name.ends_with(output.suffix()) || name.ends_with('/') != output.suffix().ends_with('/') ||
                Chain::contains(chain, rule)) {
                continue;
            }
            if (output.match(name, rule.placeholders,
                             [&](const Bindings& bindings) { return accept(rule, bindings); })) {
                return true;
            }
        }
    }
    return false;
}

// The same for each folder above the name, outermost first.
bool match_folders(const Platform& platform, std::string_view name, const Chain* chain,
                   const RuleVisitor& accept) {
    if (!platform.has_folder_outputs) return false;
    for (std::size_t slash = name.find('/'); slash < name.size() - 1; slash = name.find('/', slash + 1)) {
        if (match_outputs(platform, name.substr(0, slash + 1), chain, accept)) return true;
    }
    return false;
}

bool is_excluded(const Rule& rule, const Bindings& bindings, std::string_view name) {
    if (name.ends_with('/')) name.remove_suffix(1);
    return std::ranges::any_of(rule.excludes, [&](const Pattern& exclude) {
        return Glob(Glob::normalize(exclude.expand_as_glob(bindings))).matches(name);
    });
}

}  // namespace

bool Chain::contains(const Chain* chain, const Rule& rule) {
    while (chain != nullptr && chain->rule != &rule) chain = chain->outer;
    return chain != nullptr;
}

bool may_be_derived(const Platform& platform, std::string_view name) {
    const RuleVisitor any = [](const Rule&, const Bindings&) { return true; };
    return match_outputs(platform, name, nullptr, any) || match_folders(platform, name, nullptr, any);
}

bool may_be_pack(const Platform& platform, std::string_view name) {
    return match_outputs(platform, name, nullptr, [](const Rule& rule, const Bindings&) {
        return rule.closure && rule.closure->is_pack;
    });
}

std::vector<std::string> Derivation::outputs() const {
    std::vector<std::string> names;
    names.reserve(rule->outputs.size());
    for (const Pattern& pattern : rule->outputs) names.push_back(pattern.expand(bindings));
    return names;
}

std::optional<std::string> Resolver::placeholder_for(std::string_view name) {
    std::optional<std::string> found;
    const RuleVisitor take = [&](const Rule& rule, const Bindings& bindings) {
        if (rule.stand_in && !is_excluded(rule, bindings, name))
            found = normalize_name(rule.stand_in->expand(bindings));
        return found.has_value();
    };
    if (const std::optional<Derivation> action = derivation(name)) {
        take(*action->rule, action->bindings);
    } else if (!match_outputs(platform_, name, nullptr, take)) {
        match_folders(platform_, name, nullptr, take);
    }
    return found;
}

std::optional<Derivation> Resolver::derivation(std::string_view name, const Chain* chain) {
    std::optional<Derivation> found;
    match_outputs(platform_, name, chain, [&](const Rule& rule, const Bindings& bindings) {
        return (found = apply(rule, bindings, chain)).has_value();
    });
    return found;
}

std::optional<Derivation> Resolver::owner(std::string_view name, const Chain* chain) {
    std::optional<Derivation> found;
    match_folders(platform_, name, chain, [&](const Rule& rule, const Bindings& bindings) {
        return (found = apply(rule, bindings, chain)).has_value();
    });
    return found;
}

std::optional<Derivation> Resolver::apply(const Rule& rule, const Bindings& bindings, const Chain* chain) {
    std::vector<std::string> outputs;
    for (const Pattern& pattern : rule.outputs) {
        const std::string_view output = outputs.emplace_back(pattern.expand(bindings));
        const std::size_t final_slash = pattern.suffix().ends_with('/') ? 1 : 0;
        if (!is_name(output.substr(0, output.size() - final_slash)) || is_excluded(rule, bindings, output))
            return std::nullopt;
    }
    if (rule.inputs.empty()) return Derivation{&rule, bindings, {}};

    const Chain longer{&rule, chain};
    for (const Pattern& pattern : rule.inputs) {
        std::optional<std::string> input = pattern.expand(bindings);
        if (!is_name(*input)) continue;
        const bool is_own_output = std::ranges::find(outputs, *input) != outputs.end();
        if (!(is_own_output ? is_source(*input) : exists(*input, &longer))) {
            input = source_with_recased_extension(*input);
        }
        if (input && !is_excluded(rule, bindings, *input))
            return Derivation{&rule, bindings, std::move(*input)};
    }
    return std::nullopt;
}

void Resolver::check_claims(const Derivation& action) {
    for (std::size_t position = 0; position < action.rule->outputs.size(); ++position) {
        const std::string output = action.output(position);
        std::optional<Derivation> rival = owner(output);
        if (!rival && action.rule->outputs.size() > 1) rival = derivation(output);
        if (rival && !rival->is_same_action(action)) {
            throw Error("two actions claim '{}': that of the rule at {}, and that of the rule at {} for '{}'",
                        output, action.rule->place, rival->rule->place, rival->output(0));
        }
        const bool is_folder = output.ends_with('/');
        const std::optional<FolderEntry> hidden = source(is_folder ? folder_of(output) : output);
        if (hidden && hidden->is_file() != is_folder && output != action.input) {
            throw Error(
                "{}: this source is hidden by an output of the rule at {}; remove it, or exclude it from the "
                "rule",
                output, action.rule->place);
        }
    }
}

Resolver::Absence Resolver::explain_absence(std::string_view name, const Chain* chain) {
    if (const std::optional<std::string> real = real_spelling(name)) {
        return {fmt::format("'{}' differs only in case from the file '{}'", name, *real), true};
    }
    Absence absence;
    match_outputs(platform_, name, chain, [&](const Rule& rule, const Bindings& bindings) {
        if (is_excluded(rule, bindings, name)) return false;
        const Chain longer{&rule, chain};
        std::vector<std::string> inputs;
        for (const Pattern& pattern : rule.inputs) {
            const std::string& input = inputs.emplace_back(pattern.expand(bindings));
            if (is_excluded(rule, bindings, input)) return false;
            if (Absence inner = is_name(input) ? explain_absence(input, &longer) : Absence();
                inner.is_miscased) {
                absence = std::move(inner);
                return true;
            }
        }
        if (absence.explanation.empty() && !inputs.empty()) {
            absence.explanation = fmt::format("the rule at {} would, but there is no '{}'", rule.place,
                                              fmt::join(inputs, "' or '"));
        }
        return false;
    });
    return absence;
}

std::optional<std::string> Resolver::real_spelling(std::string_view name) {
    const std::vector<std::string_view> parts = split(name, '/');
    std::vector<std::string> candidates = {""};
    for (std::size_t depth = 0; depth < parts.size(); ++depth) {
        std::vector<std::string> deeper;
        for (const std::string& folder : candidates) {
            for (const FolderEntry& entry : tree_.folder(folder).spellings_of(parts[depth])) {
                const bool fits =
                    depth + 1 == parts.size() ? entry.is_file() : entry.kind == EntryKind::folder;
                if (fits) deeper.push_back(join_path(folder, entry.name));
            }
        }
        candidates = std::move(deeper);
    }
    if (candidates.empty() || std::ranges::find(candidates, name) != candidates.end()) return std::nullopt;
    return candidates.front();
}

std::optional<FolderEntry> Resolver::source(std::string_view name) {
    return tree_.folder(folder_of(name)).find(leaf_of(name));
}

bool Resolver::is_source(std::string_view name) {
    const std::optional<FolderEntry> entry = source(name);
    return entry && entry->is_file();
}

bool Resolver::exists(const std::string& name, const Chain* chain) {
    if (const std::optional<Derivation> action = owner(name, chain))
        return tree_.action_has(action->output(0), name);
    return is_source(name) || derivation(name, chain);
}

std::optional<std::string> Resolver::source_with_recased_extension(std::string_view name) {
    const std::string_view leaf = leaf_of(name);
    const std::string_view stem = leaf.substr(0, leaf.size() - extension_of(leaf).size());
    for (const FolderEntry& entry : tree_.folder(folder_of(name)).spellings_of(leaf)) {
        if (entry.is_file() && entry.name.starts_with(stem)) return join_path(folder_of(name), entry.name);
    }
    return std::nullopt;
}

}  // namespace kiln::project
