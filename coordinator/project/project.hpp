// A project as its kiln.toml describes it.
#pragma once

#include "common/digest.hpp"
#include "common/wire.hpp"
#include "coordinator/project/pattern.hpp"
#include "coordinator/project/preferences.hpp"

#include <map>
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

constexpr std::array<std::string_view, 3> command_placeholders = {"input", "output", "needs"};

// One rule on one platform, with that platform's overrides applied.
struct Rule {
    std::string place;
    Digest identity;  // Of what decides how long its actions take
    std::vector<Placeholder> placeholders;
    std::vector<Pattern> outputs;
    std::vector<Pattern> inputs;  // Alternatives
    std::vector<Pattern> needs;
    std::vector<Pattern> excludes;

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
};

struct Platform {
    std::string name;
    std::vector<Rule> rules;
    bool has_folder_outputs = false;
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
    Digest text_digest;  // Of all the project files
};

// Finds kiln.toml in `folder`, or else at or above the working folder, and returns its folder.
std::string find_project_root(const std::optional<std::string>& folder);

// Throws a UsageError with the file, the line and the cause.
Project load_project(const std::string& root);

}  // namespace kiln::project
