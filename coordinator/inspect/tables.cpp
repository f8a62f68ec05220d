// Describes any FlatBuffer through its schema, so a new cooked format needs no code here.
#include "common/error.hpp"
#include "common/file.hpp"
#include "common/name.hpp"
#include "coordinator/build/plugin_nodes.hpp"
#include "coordinator/inspect/describe.hpp"
#include "coordinator/inspect/flat_value.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

namespace kiln::inspect {
namespace {

using Kind = FlatValue::Kind;

constexpr std::size_t most_items_shown = 12;
constexpr std::size_t most_items_in_line = 16;
constexpr std::size_t longest_list_in_line = 80;

std::string as_json(const FlatValue& value, const std::string& indent) {
    const Kind kind = value.kind();
    if (kind == Kind::word) return '"' + value.text() + '"';
    if (kind != Kind::list && kind != Kind::table && kind != Kind::structure) return value.text();
    const bool is_tall =
        kind == Kind::table || (kind == Kind::list && value.size() > 0 && value.at(0).kind() == Kind::table);
    const std::string inner = indent + "  ";
    std::string text;
    const auto add = [&](const std::string& item) {
        if (!text.empty()) text += is_tall ? "," : ", ";
        text += is_tall ? fmt::format("\n{}{}", inner, item) : item;
    };
    if (kind == Kind::list) {
        for (std::size_t i = 0; i < value.size(); ++i) add(as_json(value.at(i), inner));
    } else {
        for (const auto& [name, field] : value.fields())
            add(fmt::format("\"{}\": {}", name, as_json(field, inner)));
    }
    if (is_tall) text += '\n' + indent;
    return kind == Kind::list ? '[' + text + ']' : '{' + text + '}';
}

std::string count_of(const FlatValue& list) {
    return fmt::format("{} item{}", list.size(), list.size() == 1 ? "" : "s");
}

// A list that does not suit one line gives only its length.
std::string in_line(const FlatValue& value) {
    std::vector<std::string> parts;
    if (value.kind() == Kind::real) return fmt::format("{:.6g}", std::strtod(value.text().c_str(), nullptr));
    if (value.kind() == Kind::structure) {
        const FlatValue::Fields fields = value.fields();
        // Coordinates and colours need no labels.
        const bool is_tuple =
            std::ranges::all_of(fields, [](const auto& field) { return field.first.size() == 1; });
        for (const auto& [name, field] : fields)
            parts.push_back(is_tuple ? in_line(field) : fmt::format("{} {}", name, in_line(field)));
        return fmt::format("({})", fmt::join(parts, ", "));
    }
    if (value.kind() != Kind::list) return value.text();
    if (value.size() > most_items_in_line) return count_of(value);
    for (std::size_t i = 0; i < value.size(); ++i) {
        const FlatValue item = value.at(i);
        if (item.kind() == Kind::table) return count_of(value);
        parts.push_back(in_line(item));
    }
    const std::string text = fmt::format("[{}]", fmt::join(parts, ", "));
    return text.size() > longest_list_in_line && value.at(0).kind() != Kind::real ? count_of(value) : text;
}

// What follows a name's colon or an item's dash, to the end of its last line.
std::string summary(const FlatValue& value, const std::string& indent) {
    std::string text;
    if (value.kind() == Kind::table) {
        for (const auto& [name, field] : value.fields())
            text += fmt::format("{}{}:{}", indent, name, summary(field, indent + "  "));
        return '\n' + text;
    }
    text = fmt::format(" {}\n", in_line(value));
    if (value.kind() != Kind::list || text.starts_with(" [")) return text;
    if (const Kind held = value.at(0).kind(); held != Kind::table && held != Kind::string) return text;
    for (std::size_t i = 0; i < std::min(value.size(), most_items_shown); ++i) {
        std::string item = summary(value.at(i), indent + "  ");
        // A table's first field goes on the dash's line.
        if (item.starts_with("\n ")) item.erase(0, indent.size() + 2);
        text += fmt::format("{}-{}", indent, item);
    }
    if (value.size() > most_items_shown)
        text += fmt::format("{}and {} more, which --json shows\n", indent, value.size() - most_items_shown);
    return text;
}

// Includes are looked for in each folder above the schema, since one of them is its project's root.
std::unique_ptr<flatbuffers::Parser> parse_schema(const std::string& path) {
    auto parser = std::make_unique<flatbuffers::Parser>();
    // As in the `settings` processor.
    parser->opts.lang_to_generate = flatbuffers::IDLOptions::kBinary;
    parser->opts.no_warnings = true;
    parser->known_attributes_["reference"] = false;
    std::vector<std::string> folders;
    for (auto folder = std::filesystem::absolute(path).lexically_normal(); folder.has_relative_path();)
        folders.push_back(folder = folder.parent_path());
    std::vector<const char*> pointers;
    pointers.reserve(folders.size() + 2);
    for (const std::string& folder : folders) pointers.push_back(folder.c_str());
    pointers.insert(pointers.end(), {".", nullptr});
    if (!parser->Parse(File::open(path).read_all().c_str(), pointers.data(), path.c_str()))
        throw Error("{}", parser->error_);
    return parser;
}

bool has_identifier(std::string_view bytes, const flatbuffers::Parser& parser) {
    return bytes.size() >= 8 && bytes.substr(4, 4) == parser.file_identifier_;
}

std::unique_ptr<flatbuffers::Parser> find_schema(std::string_view bytes, const DescribeOptions& options) {
    if (options.schema) {
        std::unique_ptr<flatbuffers::Parser> parser = parse_schema(*options.schema);
        if (parser->root_struct_def_ == nullptr) throw Error("{} has no root_type", *options.schema);
        if (!parser->file_identifier_.empty() && !has_identifier(bytes, *parser))
            throw Error("it lacks the file identifier '{}' of {}", parser->file_identifier_, *options.schema);
        return parser;
    }
    const std::string formats = join_path(build::support_folder(), "formats");
    for (const auto& entry : std::filesystem::recursive_directory_iterator(formats)) {
        if (entry.path().extension() != ".fbs") continue;
        std::unique_ptr<flatbuffers::Parser> parser = parse_schema(entry.path());
        if (has_identifier(bytes, *parser)) return parser;
    }
    return nullptr;
}

}  // namespace

std::optional<std::string> describe_flatbuffer(std::string_view bytes, const DescribeOptions& options) {
    const std::unique_ptr<flatbuffers::Parser> parser = find_schema(bytes, options);
    if (!parser) return std::nullopt;
    const std::string& name = parser->root_struct_def_->name;
    try {
        const FlatValue root = FlatValue::root(bytes, *parser->root_struct_def_);
        return options.is_json ? as_json(root, "") + '\n' : name + summary(root, "  ");
    } catch (const Error& error) {
        throw Error("cannot be read as {}: {}{}", name, error.what(),
                    options.schema ? ", or has another schema" : "");
    }
}

}  // namespace kiln::inspect
