// Describes any FlatBuffer through its schema, so a new cooked format needs no code here.
#include "common/error.hpp"
#include "common/file.hpp"
#include "common/name.hpp"
#include "coordinator/build/plugin_nodes.hpp"
#include "coordinator/inspect/describe.hpp"

#include <flatbuffers/idl.h>
#include <flatbuffers/reflection.h>
#include <fmt/format.h>

#include <filesystem>

namespace kiln::inspect {
namespace {

using reflection::BaseType;

constexpr std::size_t most_items_shown = 12;

class Summary {
public:
    explicit Summary(const reflection::Schema& schema) : schema_(schema) {}

    std::string of_table(const reflection::Object& type, const flatbuffers::Table& table,
                         const std::string& indent) const {
        std::string text;
        for (const reflection::Field* field : in_order(type)) {
            const BaseType kind = field->type()->base_type();
            if (field->deprecated() || (kind > BaseType::Double && !table.CheckField(field->offset())))
                continue;
            text += fmt::format("{}{}:{}", indent, field->name()->string_view(),
                                of_field(type, *field, table, indent + "  "));
        }
        return text;
    }

private:
    static std::vector<const reflection::Field*> in_order(const reflection::Object& type) {
        std::vector<const reflection::Field*> fields(type.fields()->begin(), type.fields()->end());
        std::ranges::sort(fields, {}, &reflection::Field::id);
        return fields;
    }

    const reflection::Object& object_of(const reflection::Type& type) const {
        return *schema_.objects()->Get(static_cast<flatbuffers::uoffset_t>(type.index()));
    }

    // What follows the colon, to the end of its last line.
    std::string of_field(const reflection::Object& owner, const reflection::Field& field,
                         const flatbuffers::Table& table, const std::string& indent) const {
        const reflection::Type& type = *field.type();
        const std::uint8_t* place = table.GetAddressOf(field.offset());
        if (place == nullptr)
            return fmt::format(
                " {}\n", of_number(type, type.base_type(), field.default_integer(), field.default_real()));
        if (type.base_type() == BaseType::Vector)
            return of_list(type, *flatbuffers::GetFieldAnyV(table, field), indent);
        if (type.base_type() == BaseType::Union)
            return '\n' + of_table(flatbuffers::GetUnionType(schema_, owner, field, table),
                                   *flatbuffers::GetFieldT(table, field), indent);
        if (type.base_type() == BaseType::Obj && !object_of(type).is_struct())
            return '\n' + of_table(object_of(type), *flatbuffers::GetFieldT(table, field), indent);
        return fmt::format(" {}\n", of_inline(type, type.base_type(), place));
    }

    std::string of_list(const reflection::Type& type, const flatbuffers::VectorOfAny& list,
                        const std::string& indent) const {
        const bool holds_tables = type.element() == BaseType::Obj && !object_of(type).is_struct();
        if (type.element() == BaseType::Union || (!holds_tables && list.size() > 16))
            return fmt::format(" {} items\n", list.size());
        if (!holds_tables) return fmt::format(" [{}]\n", of_items(type, list.Data(), list.size()));
        std::string text = fmt::format(" {} item{}\n", list.size(), list.size() == 1 ? "" : "s");
        for (std::size_t i = 0; i < std::min<std::size_t>(list.size(), most_items_shown); ++i) {
            std::string item = of_table(
                object_of(type), *flatbuffers::GetAnyVectorElemPointer<const flatbuffers::Table>(&list, i),
                indent + "  ");
            if (!item.empty()) item[indent.size()] = '-';
            text += item;
        }
        return list.size() > most_items_shown ? text + indent + "...\n" : text;
    }

    std::string of_items(const reflection::Type& type, const std::uint8_t* first, std::size_t count) const {
        const std::size_t size = flatbuffers::GetTypeSizeInline(type.element(), type.index(), schema_);
        std::vector<std::string> items;
        items.reserve(count);
        for (std::size_t i = 0; i < count; ++i)
            items.push_back(of_inline(type, type.element(), first + i * size));
        return fmt::format("{}", fmt::join(items, ", "));
    }

    std::string of_inline(const reflection::Type& type, BaseType kind, const std::uint8_t* place) const {
        if (kind == BaseType::String) return '"' + flatbuffers::GetAnyValueS(kind, place, nullptr, -1) + '"';
        if (kind == BaseType::Array) return '[' + of_items(type, place, type.fixed_length()) + ']';
        if (kind != BaseType::Obj)
            return of_number(type, kind, is_real(kind) ? 0 : flatbuffers::GetAnyValueI(kind, place),
                             flatbuffers::GetAnyValueF(kind, place));
        std::vector<std::string> parts;
        for (const reflection::Field* field : in_order(object_of(type))) {
            parts.push_back(
                fmt::format("{} {}", field->name()->string_view(),
                            of_inline(*field->type(), field->type()->base_type(), place + field->offset())));
        }
        return fmt::format("({})", fmt::join(parts, ", "));
    }

    static bool is_real(BaseType kind) { return kind == BaseType::Float || kind == BaseType::Double; }

    std::string of_number(const reflection::Type& type, BaseType kind, std::int64_t whole,
                          double real) const {
        if (is_real(kind)) return fmt::format("{:.6g}", real);
        if (kind == BaseType::Bool) return whole != 0 ? "true" : "false";
        const reflection::EnumVal* named = type.index() < 0
                                               ? nullptr
                                               : schema_.enums()
                                                     ->Get(static_cast<flatbuffers::uoffset_t>(type.index()))
                                                     ->values()
                                                     ->LookupByKey(whole);
        if (named != nullptr) return named->name()->str();
        return kind == BaseType::ULong ? std::to_string(static_cast<std::uint64_t>(whole))
                                       : std::to_string(whole);
    }

    const reflection::Schema& schema_;
};

std::unique_ptr<flatbuffers::Parser> parse_schema(const std::string& path,
                                                  const std::string& include_folder) {
    auto parser = std::make_unique<flatbuffers::Parser>();
    parser->opts.strict_json = parser->opts.output_default_scalars_in_json = parser->opts.natural_utf8 = true;
    // The `settings` processor declares this for every schema.
    parser->known_attributes_["reference"] = false;
    std::array<const char*, 2> folders = {include_folder.c_str(), nullptr};
    if (!parser->Parse(File::open(path).read_all().c_str(), folders.data(), path.c_str()))
        throw Error("{}", parser->error_);
    return parser;
}

std::unique_ptr<flatbuffers::Parser> find_schema(std::string_view bytes, const DescribeOptions& options) {
    if (options.schema) return parse_schema(*options.schema, ".");
    const std::string formats = join_path(build::support_folder(), "formats");
    for (const auto& entry : std::filesystem::recursive_directory_iterator(formats)) {
        if (entry.path().extension() != ".fbs") continue;
        std::unique_ptr<flatbuffers::Parser> parser = parse_schema(entry.path(), formats);
        if (bytes.size() >= 8 && bytes.substr(4, 4) == parser->file_identifier_) return parser;
    }
    return nullptr;
}

}  // namespace

std::optional<std::string> describe_flatbuffer(std::string_view bytes, const DescribeOptions& options) {
    const std::unique_ptr<flatbuffers::Parser> parser = find_schema(bytes, options);
    if (!parser) return std::nullopt;
    if (parser->root_struct_def_ == nullptr) throw Error("the schema has no root_type");
    parser->Serialize();
    const reflection::Schema& schema = *reflection::GetSchema(parser->builder_.GetBufferPointer());
    const auto* start = reinterpret_cast<const std::uint8_t*>(bytes.data());
    const std::string& name = parser->root_struct_def_->name;
    constexpr flatbuffers::uoffset_t max_depth = 64;
    if (bytes.size() < 8 || bytes.size() >= FLATBUFFERS_MAX_BUFFER_SIZE ||
        !flatbuffers::Verify(schema, *schema.root_table(), start, bytes.size(), max_depth,
                             static_cast<flatbuffers::uoffset_t>(bytes.size() / 4)))
        throw Error("not a whole {}: it is damaged or cut short", name);
    if (!options.is_json)
        return name + '\n' +
               Summary(schema).of_table(*schema.root_table(), *flatbuffers::GetAnyRoot(start), "  ");
    std::string json;
    if (!flatbuffers::GenerateText(*parser, start, &json))
        throw Error("it holds text that is not UTF-8, which JSON cannot");
    return json;
}

}  // namespace kiln::inspect
