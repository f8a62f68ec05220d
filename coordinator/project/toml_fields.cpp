#include "coordinator/project/toml_fields.hpp"

#include "common/file.hpp"
#include "common/text.hpp"

#include <algorithm>

namespace kiln::project {

std::string place_of(const toml::source_region& region) {
    return fmt::format("{}:{}", region.path ? *region.path : "kiln.toml", region.begin.line);
}

toml::table parse_file(const std::string& path, const std::string& label, Hasher* hasher) {
    constexpr std::uint64_t max_size = 64 << 20;
    try {
        const File file = File::open(path);
        if (file.status().size > max_size) throw Error("{}: larger than 64 MiB", label);
        const std::string text = file.read_all();
        if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
            throw Error("{}: saved as UTF-16; save it as UTF-8", label);
        if (hasher != nullptr) hasher->field(label).field(text);
        return toml::parse(text, label);
    } catch (const toml::parse_error& error) {
        throw UsageError("{}: {}", place_of(error.source()), error.description());
    } catch (const Error& error) {
        throw UsageError("{}", error.what());
    }
}

void Fields::override_with(const toml::node& table, std::string_view what) {
    if (!table.is_table()) reject(table, "{} must be a table", what);
    layers_.push_back(table.as_table());
}

void Fields::allow_only(const std::vector<std::string>& keys, std::string_view where) const {
    for (const toml::table* layer : layers_) {
        for (const auto& [key, value] : *layer) {
            if (std::ranges::find(keys, key.str()) != keys.end()) continue;
            throw UsageError("{}: unknown key '{}' in {}{}", place_of(key.source()), key.str(), where,
                             suggest(key.str(), keys));
        }
    }
}

std::vector<std::string> Fields::keys() const {
    std::vector<std::string> keys;
    for (auto layer = layers_.begin(); layer != layers_.end(); ++layer) {
        std::multimap<toml::source_position, std::string_view> by_position;
        for (const auto& entry : **layer) {
            const auto has_key = [&](const toml::table* earlier) {
                return earlier->contains(entry.first.str());
            };
            if (std::none_of(layers_.begin(), layer, has_key))
                by_position.emplace(entry.first.source().begin, entry.first.str());
        }
        for (const auto& [position, key] : by_position) keys.emplace_back(key);
    }
    return keys;
}

const toml::node* Fields::find(std::string_view key) const {
    for (const toml::table* layer : std::views::reverse(layers_)) {
        if (const toml::node* node = layer->get(key)) return node;
    }
    return nullptr;
}

Fields Fields::table(std::string_view key) const {
    Fields merged;
    const toml::node* last = find(key);
    for (const toml::table* layer : layers_) {
        const toml::node* node = layer->get(key);
        if (node != nullptr && (node == last || node->is_table()))
            merged.override_with(*node, fmt::format("'{}'", key));
    }
    return merged;
}

std::vector<const toml::node*> Fields::texts(std::string_view key) const {
    const toml::node* node = find(key);
    std::vector<const toml::node*> items;
    if (node != nullptr && node->is_array()) {
        for (const toml::node& item : *node->as_array()) items.push_back(&item);
    } else if (node != nullptr) {
        items.push_back(node);
    }
    for (const toml::node* item : items) {
        if (!item->is_string()) reject(*item, "'{}' must be text in quotes, or a list of such", key);
    }
    return items;
}

const toml::node* Fields::text(std::string_view key) const {
    const toml::node* node = find(key);
    if (node != nullptr && !node->is_string()) reject(*node, "'{}' must be text in quotes", key);
    return node;
}

std::optional<bool> Fields::flag(std::string_view key) const {
    const toml::node* node = find(key);
    if (node == nullptr) return std::nullopt;
    if (!node->is_boolean()) reject(*node, "'{}' must be true or false", key);
    return node->as_boolean()->get();
}

std::optional<std::uint32_t> Fields::count(std::string_view key) const {
    const toml::node* node = find(key);
    if (node == nullptr) return std::nullopt;
    const std::int64_t number = node->value_exact<std::int64_t>().value_or(0);
    if (number < 1 || number > 1'000'000'000) reject(*node, "'{}' must be a whole number, 1 or more", key);
    return static_cast<std::uint32_t>(number);
}

std::optional<double> Fields::positive_number(std::string_view key) const {
    const toml::node* node = find(key);
    if (node == nullptr) return std::nullopt;
    const double number = node->is_number() ? node->value_or(0.0) : 0.0;
    if (number > 0 && number <= 1e9) return number;
    reject(*node, "'{}' must be a number above 0", key);
}

const std::string& text_of(const toml::node* node) {
    return node->as_string()->get();
}

}  // namespace kiln::project
