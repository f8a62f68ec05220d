// Runs a built-in plugin through the C boundary, on files held in memory.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace kiln::tests {

using Files = std::map<std::string, std::string>;
using Settings = std::map<std::string, std::variant<bool, double, std::string>>;

struct Action {
    std::string processor;
    std::string input;
    std::string output;
    Files files;
    Settings settings;
    std::set<std::string> unbuilt;  // Asking about one of these stops the callback
    std::set<std::string> executable;
};

struct Result {
    bool ok = false;
    std::string output;
    bool executable = false;
    // A line each, as "file:line: message" or, without a line, "file: message".
    std::string errors;
    std::string warnings;
    std::set<std::string> asked;
    std::vector<std::string> runtime_dependencies;
};

// Throws if the plugin does not load, or does not declare one of the settings.
Result run(const Action& action);

bool is_isolated(const std::string& processor);

// The text as a Windows editor saves it: with a byte order mark and CRLF.
std::string as_windows_text(std::string_view text);

// Replaces the first `from`, and throws if there is none.
std::string replaced(std::string text, std::string_view from, std::string_view to);

}  // namespace kiln::tests
