// What kinds of asset a folder holds, before it is a project.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

namespace kiln::starter {

enum class Kind { image, model, clip, sound, font, shader, material, particle, settings, level, schema };

struct Survey {
    std::map<Kind, std::vector<std::string>> assets;  // Sorted names; no list is empty
    std::map<std::string, std::size_t> unknown;       // Counts, by extension
    std::set<std::string> languages;                  // Of the levels' dialogue
    std::set<std::string> dialogue_files;             // That levels name
    std::set<std::string> shader_stages;
    std::set<std::string> normal_suffixes = {"_n", "_normal"};  // Such as "_normal", as the images spell them
    std::set<std::string> source_roots;                         // Where links lead, outside the folder
    std::set<std::string> broken_links;
    std::set<std::string> cooked_already;  // Sources that have the name of another's output
    std::set<std::string> passed_over;     // Sources whose output another one gives

    bool has(Kind kind) const { return assets.contains(kind); }
};

// In the order in which a rule prefers them.
std::vector<std::string> source_extensions(Kind kind);
std::string_view cooked_extension(Kind kind);

// Throws an Error if the folder cannot be read.
Survey survey(const std::string& root);

// The text of a kiln.toml that cooks and packs all of it, for three platforms.
std::string first_project_file(const Survey& survey);

}  // namespace kiln::starter
