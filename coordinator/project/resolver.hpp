// Decides what a name is: some rule's output, a source, or absent.
#pragma once

#include "coordinator/project/folder.hpp"
#include "coordinator/project/project.hpp"

namespace kiln::project {

// What names depend on besides the rules. Any of these may throw to say "not yet".
class Tree {
public:
    virtual ~Tree() = default;

    // Empty if there is no such source folder.
    virtual Folder folder(std::string_view name) = 0;
    // The sorted files of the action whose first output this is. Builds it.
    virtual bool action_has(const std::string& first_output, std::string_view file) = 0;
    virtual std::vector<std::string> action_files(const std::string& first_output) = 0;

    // Say that all of these are about to be asked for, so that they can be made ready in parallel.
    virtual void prepare_folders(std::span<const std::string> names) = 0;
    virtual void prepare_actions(std::span<const std::string> first_outputs) = 0;
    // Calls `step` for each number below `count`, going on past one that cannot finish yet.
    virtual void independently(std::size_t count, const std::function<void(std::size_t)>& step) = 0;
};

// A rule applied to a name: one action.
struct Derivation {
    const Rule* rule = nullptr;
    Bindings bindings;
    std::string input;  // Empty if the rule has none

    std::string output(std::size_t position) const { return rule->outputs[position].expand(bindings); }
    std::vector<std::string> outputs() const;
    bool is_same_action(const Derivation& other) const {
        return rule == other.rule && bindings == other.bindings;
    }
};

// The rules that already stand in a chain of inputs.
struct Chain {
    const Rule* rule;
    const Chain* outer;

    static bool contains(const Chain* chain, const Rule& rule);
};

// Whether any rule's output has the name's shape. If not, it is a source or absent, whatever exists.
bool may_be_derived(const Platform& platform, std::string_view name);

// The same for the rules of packs alone.
bool may_be_pack(const Platform& platform, std::string_view name);

class Resolver {
public:
    Resolver(const Platform& platform, Tree& tree) : platform_(platform), tree_(tree) {}

    // The action that has this very name as an output. A folder output's name ends in a slash.
    std::optional<Derivation> derivation(std::string_view name, const Chain* chain = nullptr);
    // The action with a folder output above the name.
    std::optional<Derivation> owner(std::string_view name, const Chain* chain = nullptr);
    // The rule with these values, if it applies to them.
    std::optional<Derivation> apply(const Rule& rule, const Bindings& bindings, const Chain* chain);

    // What stands in for the name in packs when it fails, or when its rule finds no input for it.
    std::optional<std::string> placeholder_for(std::string_view name);

    // Throws an Error if one of the action's outputs hides a source or is another action's too.
    void check_claims(const Derivation& action);

    struct Absence {
        std::string explanation;  // May be empty
        bool is_miscased = false;
    };
    // Why a name that is neither a source nor an output is not.
    Absence explain_absence(std::string_view name, const Chain* chain = nullptr);
    // The source whose name differs from this only in case.
    std::optional<std::string> real_spelling(std::string_view name);

private:
    std::optional<FolderEntry> source(std::string_view name);
    bool is_source(std::string_view name);
    bool exists(const std::string& name, const Chain* chain);
    std::optional<std::string> source_with_recased_extension(std::string_view name);

    const Platform& platform_;
    Tree& tree_;
};

}  // namespace kiln::project
