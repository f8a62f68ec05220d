#include "coordinator/project/glob_expansion.hpp"

#include "common/name.hpp"
#include "common/text.hpp"

#include <algorithm>

namespace kiln::project {
namespace {

using Names = std::vector<std::string>;

std::size_t depth_of(std::string_view name) {
    return static_cast<std::size_t>(std::ranges::count(name, '/'));
}

bool may_share_start(std::string_view first, std::string_view second) {
    return first.starts_with(second) || second.starts_with(first);
}

// Loose about case, since an input's extension is.
bool may_share_end(std::string_view first, std::string_view second) {
    const auto same = [](char left, char right) { return (left | 0x20) == (right | 0x20); };
    const auto [left, right] =
        std::mismatch(first.rbegin(), first.rend(), second.rbegin(), second.rend(), same);
    return left == first.rend() || right == second.rend();
}

// A cheap superset of the names that are looked for.
struct Window {
    std::string prefix;
    std::string_view suffix;
    std::size_t max_depth = Glob::any_depth;
    const Glob* glob = nullptr;

    bool admits(std::string_view name) const {
        if (glob != nullptr) return glob->matches(name);
        return may_share_end(name, suffix) && name.starts_with(prefix) && depth_of(name) <= max_depth;
    }

    // The folder's name ends in a slash.
    bool can_enter(std::string_view folder) const {
        if (glob != nullptr) return glob->can_enter(folder);
        return may_share_start(folder, prefix) && depth_of(folder) <= max_depth;
    }

    bool may_admit(const Pattern& output) const {
        return may_share_start(output.prefix(), prefix) && output.count('/') <= max_depth &&
               (output.suffix().ends_with('/') || may_share_end(output.suffix(), suffix));
    }
};

std::optional<std::size_t> first_placeholder(const Pattern& pattern) {
    for (const Pattern::Piece& piece : pattern.pieces()) {
        if (piece.placeholder) return piece.placeholder;
    }
    return std::nullopt;
}

// Where a rule's inputs must be for this output to be in the window.
Window window_on_input(const Window& window, const Rule& rule, const Pattern& output, const Pattern& input) {
    Window result{.prefix = std::string(input.prefix()), .suffix = input.suffix()};
    const std::optional<std::size_t> leading = first_placeholder(input);
    if (!leading) {
        result.prefix.resize(result.prefix.size() - extension_of(result.prefix).size());
        result.max_depth = input.count('/');
        return result;
    }

    bool only_leading_has_slashes = output.count('/') == depth_of(output.prefix());
    bool depth_carries = window.max_depth != Glob::any_depth;
    for (std::size_t i = 0; i < rule.placeholders.size(); ++i) {
        const std::optional<Names>& values = rule.placeholders[i].values;
        const bool may_have_slash = !values || std::ranges::any_of(*values, depth_of);
        if (may_have_slash && output.uses_of(i) > (i == *leading ? 1 : 0)) only_leading_has_slashes = false;
        if (input.uses_of(i) > output.uses_of(i)) depth_carries = false;
    }
    if (depth_carries) result.max_depth = window.max_depth - output.count('/') + input.count('/');
    // Whatever folders the window names beyond the output's own text, the placeholder must hold.
    if (only_leading_has_slashes && first_placeholder(output) == leading &&
        window.prefix.size() > output.prefix().size()) {
        const std::string_view rest = std::string_view(window.prefix).substr(output.prefix().size());
        result.prefix += rest.substr(0, rest.rfind('/') + 1);
    }
    return result;
}

class Expansion {
public:
    Expansion(const Platform& platform, Tree& tree)
        : platform_(platform), tree_(tree), resolver_(platform, tree) {}

    // Unsorted, and perhaps with repeats.
    Names names_in(const Window& window, GlobScope scope, const Chain* chain) {
        Names names;
        std::vector<std::pair<const Rule*, const Pattern*>> outputs;
        for (const Rule& rule : platform_.rules) {
            for (const Pattern& output : rule.outputs) {
                if (window.may_admit(output) && !Chain::contains(chain, rule))
                    outputs.emplace_back(&rule, &output);
            }
        }
        tree_.independently(outputs.size() + (scope == GlobScope::all_names ? 1 : 0), [&](std::size_t i) {
            if (i == outputs.size()) return add_sources(window, names);
            add_outputs(window, *outputs[i].first, *outputs[i].second, chain, names);
        });
        return names;
    }

private:
    void add_sources(const Window& window, Names& names) {
        // All folders first: an attempt that has to wait for one then wastes little.
        Names folders = {std::string(folder_of(window.prefix))};
        for (std::size_t listed = 0; listed < folders.size();) {
            tree_.prepare_folders(std::span(folders).subspan(listed));
            for (const std::size_t level_end = folders.size(); listed < level_end; ++listed) {
                const Folder folder = tree_.folder(folders[listed]);
                for (std::size_t i = 0; i < folder.size(); ++i) {
                    if (folder[i].is_file() || folder[i].kind == EntryKind::looping_folder) continue;
                    std::string name = join_path(folders[listed], folder[i].name);
                    if (window.can_enter(name + '/')) folders.push_back(std::move(name));
                }
            }
        }
        for (const std::string& folder_name : folders) {
            const Folder folder = tree_.folder(folder_name);
            for (std::size_t i = 0; i < folder.size(); ++i) {
                if (!folder[i].is_file() || !may_share_end(folder[i].name, leaf_of(window.suffix))) continue;
                std::string name = join_path(folder_name, folder[i].name);
                if (window.admits(name)) names.push_back(std::move(name));
            }
        }
    }

    void add_outputs(const Window& window, const Rule& rule, const Pattern& output, const Chain* chain,
                     Names& names) {
        const bool is_folder = output.suffix().ends_with('/');
        Names folder_actions;
        Names folders;
        const auto consider = [&](const Bindings& bindings) {
            std::string name = output.expand(bindings);
            if (!(is_folder ? window.can_enter(name) : window.admits(name)) ||
                !resolver_.apply(rule, bindings, chain))
                return;
            if (!is_folder) return names.push_back(std::move(name));
            folder_actions.push_back(rule.outputs.front().expand(bindings));
            folders.push_back(std::move(name));
        };

        if (rule.inputs.empty()) complete(rule, Bindings(rule.placeholders.size()), consider);
        const Chain longer{&rule, chain};
        for (const Pattern& input : rule.inputs) {
            if (!binds_enough(rule, input)) continue;
            for (const std::string& name :
                 names_in(window_on_input(window, rule, output, input), GlobScope::all_names, &longer)) {
                input.match(with_extension_as_in(input, name), rule.placeholders,
                            [&](const Bindings& bindings) {
                                complete(rule, bindings, consider);
                                return true;
                            });
            }
        }

        tree_.prepare_actions(folder_actions);
        for (std::size_t i = 0; i < folders.size(); ++i) {
            for (std::string& file : tree_.action_files(folder_actions[i])) {
                if (file.starts_with(folders[i]) && window.admits(file)) names.push_back(std::move(file));
            }
        }
    }

    static bool binds_enough(const Rule& rule, const Pattern& input) {
        for (std::size_t i = 0; i < rule.placeholders.size(); ++i) {
            if (!rule.placeholders[i].values && input.uses_of(i) == 0) return false;
        }
        return true;
    }

    static std::string with_extension_as_in(const Pattern& input, std::string name) {
        const std::string_view wanted = extension_of(input.suffix());
        const std::string_view actual = extension_of(name);
        if (wanted != actual && fold_case(wanted) == fold_case(actual))
            name.replace(name.size() - actual.size(), actual.size(), wanted);
        return name;
    }

    // Visits each way of giving the unbound placeholders their `each` values.
    static void complete(const Rule& rule, const Bindings& bindings,
                         const std::function<void(const Bindings&)>& visit) {
        const auto unbound = static_cast<std::size_t>(std::ranges::find(bindings, "") - bindings.begin());
        if (unbound == bindings.size()) return visit(bindings);
        const std::optional<Names>& values = rule.placeholders[unbound].values;
        if (!values) return;
        Bindings fuller = bindings;
        for (const std::string& value : *values) {
            fuller[unbound] = value;
            complete(rule, fuller, visit);
        }
    }

    const Platform& platform_;
    Tree& tree_;
    Resolver resolver_;
};

}  // namespace

std::vector<std::string> expand_glob(const Glob& glob, GlobScope scope, const Platform& platform,
                                     Tree& tree) {
    Names names = Expansion(platform, tree)
                      .names_in({glob.prefix(), glob.suffix(), glob.max_depth(), &glob}, scope, nullptr);
    std::ranges::sort(names);
    names.erase(std::unique(names.begin(), names.end()), names.end());
    return names;
}

}  // namespace kiln::project
