#include "coordinator/project/glob_expansion.hpp"

#include "common/name.hpp"
#include "common/text.hpp"

#include <algorithm>
#include <deque>
#include <set>
#include <unordered_set>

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

// The pieces from the first placeholder on.
std::span<const Pattern::Piece> variable_part(const Pattern& pattern) {
    const auto is_text = [](const Pattern::Piece& piece) { return !piece.placeholder; };
    return {std::ranges::find_if_not(pattern.pieces(), is_text), pattern.pieces().end()};
}

// How many of the folders that follow the output's fixed prefix also follow the input's.
std::size_t folders_in_common(const Rule& rule, const Pattern& output, const Pattern& input) {
    const auto ours = variable_part(output);
    const auto theirs = variable_part(input);
    const auto [rest, their_rest] = std::ranges::mismatch(ours, theirs);
    const auto may_have_slash = [&](const Pattern::Piece& piece) {
        if (!piece.placeholder) return depth_of(piece.text) > 0;
        const std::optional<Names>& values = rule.placeholders[*piece.placeholder].values;
        return !values || std::ranges::any_of(*values, depth_of);
    };
    if (rest == ours.begin()) return 0;
    if (std::none_of(rest, ours.end(), may_have_slash)) return Glob::any_depth;
    std::size_t count = 0;
    for (const Pattern::Piece& piece : std::span(ours.begin(), rest)) count += depth_of(piece.text);
    const bool both_go_on_with_slash =
        their_rest != theirs.end() && rest->text.starts_with('/') && their_rest->text.starts_with('/');
    return count + (both_go_on_with_slash ? 1 : 0);
}

// Where a rule's inputs must be for this output to be in the window.
Window window_on_input(const Window& window, const Rule& rule, const Pattern& output, const Pattern& input) {
    Window result{.prefix = std::string(input.prefix()), .suffix = input.suffix()};
    if (variable_part(input).empty()) {
        result.prefix.resize(result.prefix.size() - extension_of(result.prefix).size());
        result.max_depth = input.count('/');
        return result;
    }

    bool depth_carries = window.max_depth != Glob::any_depth;
    for (std::size_t i = 0; i < rule.placeholders.size(); ++i) {
        if (input.uses_of(i) > output.uses_of(i)) depth_carries = false;
    }
    if (depth_carries) result.max_depth = window.max_depth - output.count('/') + input.count('/');
    std::string_view rest = window.prefix;
    rest.remove_prefix(std::min(rest.size(), output.prefix().size()));
    for (std::size_t left = folders_in_common(rule, output, input); left > 0 && depth_of(rest) > 0; --left) {
        const std::size_t size = rest.find('/') + 1;
        result.prefix += rest.substr(0, size);
        rest.remove_prefix(size);
    }
    return result;
}

bool binds_enough(const Rule& rule, const Pattern& input) {
    for (std::size_t i = 0; i < rule.placeholders.size(); ++i) {
        if (!rule.placeholders[i].values && input.uses_of(i) == 0) return false;
    }
    return true;
}

// Visits each way of giving the unbound placeholders their `each` values.
void complete(const Rule& rule, const Bindings& bindings, const std::function<void(const Bindings&)>& visit) {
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

// The extensions that the rule spells out for this input.
std::set<std::string> extensions_of(const Rule& rule, const Pattern& input) {
    Bindings free;
    for (const Placeholder& placeholder : rule.placeholders) free.emplace_back(placeholder.values ? "" : "/");
    std::set<std::string> extensions;
    complete(rule, free,
             [&](const Bindings& bindings) { extensions.emplace(extension_of(input.expand(bindings))); });
    return extensions;
}

// Works back from the glob to the windows that could feed it, and then runs the rules forwards until no
// window gains a name. Following each chain of rules by itself would try every order of them.
class Expansion {
public:
    Expansion(const Platform& platform, Tree& tree)
        : platform_(platform), tree_(tree), resolver_(platform, tree) {}

    // Unsorted, and perhaps with repeats.
    Names names_in(const Window& window, GlobScope scope) {
        plan(window);
        tree_.independently(places_.size(), [&](std::size_t i) {
            if (i > 0 || scope == GlobScope::all_names) add_sources(places_[i].window, places_[i].names);
        });
        for (;;) {
            std::vector<Step*> due;
            for (Step& step : steps_) {
                if (step.taken < (step.input != nullptr ? step.from->names.size() : 1)) due.push_back(&step);
            }
            if (due.empty()) return std::move(places_.front().names);
            tree_.independently(due.size(), [&](std::size_t i) { take(*due[i]); });
        }
    }

    // Builds no folder output in the window: that there is one is enough.
    bool finds_any(const Window& window) {
        takes_folders_on_trust_ = true;
        return !names_in(window, GlobScope::derived_names).empty();
    }

private:
    struct Place {
        Window window;
        std::size_t distance = 0;          // From the glob, in rules
        std::set<const Rule*> on_the_way;  // Rules on every way from here to the glob
        std::set<const Pattern*> planned;
        Names names;
        std::unordered_set<std::string> derived;
    };

    struct Step {
        const Rule* rule;
        const Pattern* output;
        const Pattern* input;  // Null if the rule has none
        Place* from;
        Place* to;
        std::size_t taken = 0;  // Of the names it comes from
    };

    void plan(const Window& window) {
        std::map<std::tuple<std::string, std::string_view, std::size_t>, Place*> known;
        for (std::deque due = {&places_.emplace_back(Place{window})}; !due.empty(); due.pop_front()) {
            Place& place = *due.front();
            if (place.distance == platform_.rules.size()) continue;
            const auto follow = [&](const Rule& rule, const Window& inner) {
                std::set<const Rule*> on_the_way = place.on_the_way;
                on_the_way.insert(&rule);
                const auto is_off = [&](const Rule* other) { return !on_the_way.contains(other); };
                Place*& from = known[{inner.prefix, inner.suffix, inner.max_depth}];
                if (from == nullptr) {
                    due.push_back(from = &places_.emplace_back(Place{inner, place.distance + 1, on_the_way}));
                } else if (std::erase_if(from->on_the_way, is_off) > 0) {
                    due.push_back(from);
                }
                return from;
            };
            for (const Rule& rule : platform_.rules) {
                for (const Pattern& output : rule.outputs) {
                    if (!place.window.may_admit(output) || place.on_the_way.contains(&rule)) continue;
                    const bool is_new = place.planned.insert(&output).second;
                    if (is_new && rule.inputs.empty())
                        steps_.push_back({&rule, &output, nullptr, nullptr, &place});
                    for (const Pattern& input : rule.inputs) {
                        if (!binds_enough(rule, input)) continue;
                        Place* from = follow(rule, window_on_input(place.window, rule, output, input));
                        if (is_new) steps_.push_back({&rule, &output, &input, from, &place});
                    }
                }
            }
        }
    }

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

    void take(Step& step) {
        const Rule& rule = *step.rule;
        const Window& window = step.to->window;
        const bool is_folder = step.output->suffix().ends_with('/');
        Names found;
        Names folder_actions;
        Names folders;
        const auto consider = [&](const Bindings& bindings) {
            std::string name = step.output->expand(bindings);
            if (!(is_folder ? window.can_enter(name) : window.admits(name)) ||
                !resolver_.apply(rule, bindings, nullptr))
                return;
            if (!is_folder || (takes_folders_on_trust_ && step.to == &places_.front()))
                return found.push_back(std::move(name));
            folder_actions.push_back(rule.outputs.front().expand(bindings));
            folders.push_back(std::move(name));
        };
        if (step.input == nullptr) {
            step.taken = 1;
            complete(rule, Bindings(rule.placeholders.size()), consider);
        } else {
            const std::set<std::string> extensions = extensions_of(rule, *step.input);
            for (; step.taken < step.from->names.size(); ++step.taken) {
                step.input->match(respelt(step.from->names[step.taken], extensions), rule.placeholders,
                                  [&](const Bindings& bindings) {
                                      complete(rule, bindings, consider);
                                      return true;
                                  });
            }
        }

        tree_.prepare_actions(folder_actions);
        for (std::size_t i = 0; i < folders.size(); ++i) {
            for (std::string& file : tree_.action_files(folder_actions[i])) {
                if (file.starts_with(folders[i]) && window.admits(file)) found.push_back(std::move(file));
            }
        }
        // The glob's own place feeds nothing, so repeats there cannot go round.
        for (std::string& name : found) {
            if (step.to == &places_.front() || step.to->derived.insert(name).second)
                step.to->names.push_back(std::move(name));
        }
    }

    static std::string respelt(std::string name, const std::set<std::string>& extensions) {
        const std::string actual(extension_of(name));
        if (extensions.contains(actual)) return name;
        const auto wanted = std::ranges::find(extensions, fold_case(actual), fold_case);
        if (wanted != extensions.end()) name.replace(name.size() - actual.size(), actual.size(), *wanted);
        return name;
    }

    const Platform& platform_;
    Tree& tree_;
    Resolver resolver_;
    std::deque<Place> places_;
    std::vector<Step> steps_;
    bool takes_folders_on_trust_ = false;
};

enum class Likelihood { no, perhaps, surely };

// Runs for every name that an action looks up, so it must be quick to say no.
Likelihood likelihood_of_folder(const Platform& platform, std::string_view name) {
    Likelihood best = Likelihood::no;
    for (const Rule& rule : platform.rules) {
        for (const Pattern& output : rule.outputs) {
            const std::string_view prefix = output.prefix();
            if (prefix.size() > name.size() && is_within(prefix, name)) return Likelihood::surely;
            if (!name.starts_with(prefix) || variable_part(output).empty() || !extension_of(name).empty())
                continue;
            const auto is_beside = [&](const Pattern& input) {
                return input.prefix() == prefix && folders_in_common(rule, output, input) == Glob::any_depth;
            };
            if (rule.inputs.empty() || !std::ranges::all_of(rule.inputs, is_beside))
                best = Likelihood::perhaps;
        }
    }
    return best;
}

}  // namespace

std::vector<std::string> expand_glob(const Glob& glob, GlobScope scope, const Platform& platform,
                                     Tree& tree) {
    Names names =
        Expansion(platform, tree).names_in({glob.prefix(), glob.suffix(), glob.max_depth(), &glob}, scope);
    std::ranges::sort(names);
    names.erase(std::unique(names.begin(), names.end()), names.end());
    return names;
}

bool may_hold_outputs(const Platform& platform, std::string_view name) {
    return likelihood_of_folder(platform, name) != Likelihood::no ||
           (platform.has_folder_outputs && may_be_derived(platform, std::string(name) + '/'));
}

bool holds_outputs(const Platform& platform, std::string_view name, Tree& tree) {
    const Likelihood likelihood = likelihood_of_folder(platform, name);
    std::string folder = std::string(name) + '/';
    if (likelihood == Likelihood::surely || Resolver(platform, tree).derivation(folder)) return true;
    if (likelihood == Likelihood::no) return false;
    std::ranges::replace(folder, '*', Glob::literal_star);
    const Glob below(folder + "**");
    return Expansion(platform, tree).finds_any({below.prefix(), below.suffix(), below.max_depth(), &below});
}

}  // namespace kiln::project
