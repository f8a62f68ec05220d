// Globs: `*` is any text within a folder, `**` any number of folders, and nothing else is special.
#pragma once

#include <limits>
#include <string>
#include <string_view>
#include <vector>

namespace kiln::project {

class Glob {
public:
    // Stands for a `*` that came from a name, and so is only text.
    static constexpr char literal_star = '\x01';
    static constexpr std::size_t any_depth = std::numeric_limits<std::size_t>::max();

    // A name that ends in a slash is the glob of all below it.
    static bool is_glob(std::string_view text) {
        return text.ends_with('/') || text.find('*') != std::string_view::npos;
    }
    // As normalize_name, with `**` in place of a final slash.
    static std::string normalize(std::string_view text);

    explicit Glob(std::string_view text);

    bool matches(std::string_view name) const;
    // Whether anything below the folder could match.
    bool can_enter(std::string_view folder) const;

    // Every match starts and ends with these, and has at most this many slashes.
    const std::string& prefix() const { return prefix_; }
    const std::string& suffix() const { return suffix_; }
    std::size_t max_depth() const;

private:
    std::vector<std::string> parts_;
    std::string prefix_;
    std::string suffix_;
};

}  // namespace kiln::project
