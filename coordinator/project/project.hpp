// A project as its kiln.toml describes it.
#pragma once

#include "common/digest.hpp"
#include "common/wire.hpp"
#include "coordinator/project/pattern.hpp"
#include "coordinator/project/preferences.hpp"

#include <map>
#include <set>
#include <string>
#include <vector>

namespace kiln::project {

// A value from a project file, with "file:line" for messages about it.
struct Placed {
    std::string text;
    std::string place;
};

// A setting as written; the processor decides whether it is a valid one.
struct Setting {
    std::string place;
    wire::SettingType type = wire::SettingType::text;
    std::int64_t integer = 0;
    double real = 0;
    std::vector<Pattern> texts;
};

using Settings = std::map<std::string, Setting>;

// What a rule may take from the machine that runs it.
struct Limits {
    bool remote = true;
    bool isolate = false;
    std::string pool;
    std::uint32_t cpus = 1;
    std::uint64_t memory_mib = 0;     // 0: no limit
    double timeout_seconds = 0;       // 0: no limit
    std::vector<std::string> labels;  // That the machine must have

    auto operator<=>(const Limits&) const = default;
};

enum class CachePolicy { where_it_pays, always, never };

constexpr std::array<std::string_view, 4> command_placeholders = {"input", "output", "needs", "closure"};

// How a rule's actions depend on what some names reach over runtime dependencies.
struct ClosureRule {
    std::vector<Pattern> roots;
    std::vector<Pattern> bases;                         // Other closures, whose members are left out
    std::map<std::string, std::vector<Pattern>> bound;  // Values for the placeholders in references
    bool is_pack = false;
};

// One rule on one platform, with that platform's overrides applied.
struct Rule {
    std::string place;
    Digest identity;  // Of what decides how long its actions take
    std::vector<Placeholder> placeholders;
    std::vector<Pattern> outputs;
    std::vector<Pattern> inputs;  // Alternatives
    std::vector<Pattern> needs;
    std::vector<Pattern> excludes;
    std::optional<ClosureRule> closure;
    std::optional<Pattern> stand_in;  // The rule's `placeholder`

    Pattern processor;
    std::string processor_place;
    Settings settings;
    // From an `each` that gives a table of settings a value: by placeholder, then by value.
    std::map<std::size_t, std::map<std::string, Settings>> settings_by_value;

    // In place of a processor. Its placeholders are the rule's, and then command_placeholders.
    std::vector<Pattern> command;
    std::map<std::string, Pattern> environment;
    std::vector<std::string> passed_variables;
    bool network = false;

    Limits limits;
    bool intermediate = false;
    CachePolicy cache = CachePolicy::where_it_pays;

    // Its input and needs are then roots of its closure, so that a placeholder can stand in for them too.
    bool packs_its_dependencies() const { return closure && closure->is_pack && command.empty(); }
};

struct Platform {
    std::string name;
    std::vector<Rule> rules;
    bool has_folder_outputs = false;
    // The placeholders that a runtime dependency may hold.
    std::set<std::string, std::less<>> bindable = {"lang"};
};

struct Project {
    std::string root;  // Absolute, without links
    std::vector<std::string> targets;
    std::vector<Placed> plugins;
    std::vector<std::string> plugins_keyed_by_version;
    std::vector<std::string> source_roots;
    std::vector<std::string> tool_roots;    // Absolute, as written
    std::vector<std::string> tool_folders;  // Searched for programs; absolute as a tool sees them
    std::string sysroot;                    // Absolute, without links. Empty for the machine's own
    std::vector<std::string> ignore;
    std::map<std::string, std::uint32_t> pools;
    std::vector<Platform> platforms;  // In the order declared; never empty
    Preferences preferences;
    std::vector<std::string> includes;  // Globs
    std::vector<std::string> files;     // kiln.toml, and then those that it includes
    Digest text_digest;                 // Of all the project files
};

// Finds kiln.toml in `folder`, or else at or above the working folder, and returns its folder.
std::string find_project_root(const std::optional<std::string>& folder);

// Throws a UsageError with the file, the line and the cause.
Project load_project(const std::string& root);
// Whether it would be read from the same files, with the same text.
bool is_current(const Project& project);

}  // namespace kiln::project
