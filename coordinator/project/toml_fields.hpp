// Typed access to a table of a project file, with errors that give the file and line.
// For the project-file readers alone: toml++ is slow to compile.
#pragma once

#include "coordinator/project/project.hpp"

#include <toml++/toml.h>

namespace kiln::project {

std::string place_of(const toml::source_region& region);

template <class... Arguments>
[[noreturn]] void reject(const toml::node& node, fmt::format_string<Arguments...> format,
                         Arguments&&... arguments) {
    throw UsageError("{}: {}", place_of(node.source()),
                     fmt::format(format, std::forward<Arguments>(arguments)...));
}

// `label` stands for the file in messages. Its text goes into `hasher`, if there is one. Throws a UsageError.
toml::table parse_file(const std::string& path, const std::string& label, Hasher* hasher = nullptr);

// One table, or several of which the later override the earlier.
class Fields {
public:
    Fields() = default;
    Fields(const toml::node& table, std::string_view what) { override_with(table, what); }

    void override_with(const toml::node& table, std::string_view what);
    void allow_only(const std::vector<std::string>& keys, std::string_view where) const;

    // In the order written.
    std::vector<std::string> keys() const;
    const toml::node* find(std::string_view key) const;

    // These give nothing for a missing key. Tables merge, and one text will do for a list.
    Fields table(std::string_view key) const;
    std::vector<const toml::node*> texts(std::string_view key) const;
    const toml::node* text(std::string_view key) const;
    std::optional<bool> flag(std::string_view key) const;
    std::optional<std::uint32_t> count(std::string_view key) const;
    std::optional<double> positive_number(std::string_view key) const;

private:
    std::vector<const toml::table*> layers_;
};

// Of a node that `texts` or `text` returned.
const std::string& text_of(const toml::node* node);

}  // namespace kiln::project
