#include "processors/settings/canonical.hpp"

#include "processors/settings/schema.hpp"

#include <flatbuffers/hash.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <tuple>

namespace kiln::processors::settings {
namespace {

using flatbuffers::FieldDef;
using flatbuffers::StructDef;
using flatbuffers::Type;
using sdk::Json;
using Kind = Json::Kind;

template <class Definition>
std::string names_of(const std::vector<Definition*>& definitions) {
    std::vector<std::string_view> names;
    for (const Definition* definition : definitions) {
        if constexpr (requires { definition->deprecated; }) {
            if (definition->deprecated) continue;
        }
        names.push_back(definition->name);
    }
    return fmt::format("'{}'", fmt::join(names, "', '"));
}

// The parser would take any number, and would merge several names as if they were flags.
const flatbuffers::EnumVal& member_named(const Json& value, const flatbuffers::EnumDef& enumeration) {
    const flatbuffers::EnumVal* member = value.kind() == Kind::number
                                             ? enumeration.ReverseLookup(value.integer(INT64_MIN, INT64_MAX))
                                             : enumeration.Lookup(value.spelling());
    if (member == nullptr) value.fail("must be one of " + names_of(enumeration.Vals()));
    return *member;
}

// The parser checks a range only at the end of the table, when the line is lost.
std::string whole_number(const Json& value, flatbuffers::BaseType type) {
    const std::size_t spare_bits = 64 - 8 * SizeOf(type) + (IsUnsigned(type) ? 0 : 1);
    const std::uint64_t most = UINT64_MAX >> spare_bits;
    const std::int64_t least = IsUnsigned(type) ? 0 : -static_cast<std::int64_t>(most) - 1;
    const std::string& text = value.spelling();
    const auto reads_as = [&](auto& number) {
        const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
        return value.kind() == Kind::number && error == std::errc{} && end == text.data() + text.size();
    };
    // Json::integer takes 3.0 too, but is exact only to 2^53.
    if (std::uint64_t number = 0; reads_as(number) && number <= most) return text;
    if (std::int64_t number = 0; reads_as(number) && number < 0 && number >= least) return text;
    return std::to_string(
        value.integer(least, static_cast<std::int64_t>(std::min<std::uint64_t>(most, INT64_MAX))));
}

// A union is two fields: `tool_type` and `tool`. The parser would take one alone, and make a buffer that
// promises a value that it lacks. Given one, this finds the other.
const Json* partner_of(const Json& object, const Json& given, const FieldDef& field) {
    constexpr std::string_view suffix = "_type";
    const flatbuffers::BaseType held = element_of(field);
    const bool names_a_member =
        held == flatbuffers::BASE_TYPE_UTYPE && given.spelling() != "NONE" && given.spelling() != "0";
    if (held != flatbuffers::BASE_TYPE_UNION && !names_a_member) return nullptr;
    const std::string name = names_a_member ? field.name.substr(0, field.name.size() - suffix.size())
                                            : field.name + std::string(suffix);
    const Json* partner = object.find(name);
    if (partner == nullptr || partner->kind() == Kind::null)
        given.fail(fmt::format("needs '{}' beside it", name));
    return partner;
}

// The parser sorts by key with a quicksort that takes quadratic time on what is sorted already, as tables
// of data often are. The order of the keys' hashes avoids that, and brings repeated keys together.
void order_by_key_hash(std::vector<const Json*>& items, const StructDef& table) {
    const FieldDef& field = **std::ranges::find(table.fields.vec, true, &FieldDef::key);
    std::vector<std::tuple<std::uint32_t, std::string_view, const Json*>> keyed;
    for (const Json* item : items) {
        // A struct that is written as a list has no names to go by.
        if (table.fixed && item->kind() == Kind::array) return;
        const Json* given = item->find(field.name);
        const std::string& key = given != nullptr ? given->spelling() : field.value.constant;
        keyed.emplace_back(flatbuffers::HashFnv1a<std::uint32_t>(key.c_str()), key, item);
    }
    std::ranges::sort(keyed);
    for (std::size_t i = 0; i < items.size(); ++i) {
        const auto& [hash, key, item] = keyed[i];
        if (i > 0 && key == std::get<1>(keyed[i - 1])) {
            item->fail(fmt::format("already has an item whose '{}' is {}, on line {}", field.name, key,
                                   items[i - 1]->where().line));
        }
        items[i] = item;
    }
}

// Each value ends in a comma on its own line, so that the parser is still on that line when it objects.
class Writer {
public:
    Writer(const sdk::BuildContext& context, const sdk::CookedExtensions& extensions)
        : context_(context), extensions_(extensions) {}

    Canonical write(const Json& root, const StructDef& definition) {
        table(root, definition);
        if (failed_) throw sdk::Stop{};
        result_.text.resize(result_.text.rfind(','));
        return std::move(result_);
    }

private:
    void line(const Json& origin, std::string_view text, std::string_view end = ",\n") {
        result_.text.append(text).append(end);
        result_.origins.push_back(&origin);
    }

    void quoted(const Json& origin, std::string_view text, std::string_view end = ",\n") {
        flatbuffers::EscapeString(text.data(), text.size(), &result_.text, true, false);
        line(origin, "", end);
    }

    // Goes on to the next value after a mistake in this one.
    void attempt(const auto& step) {
        try {
            step();
        } catch (const sdk::Stop&) {
            failed_ = true;
        }
    }

    void table(const Json& object, const StructDef& definition) {
        const std::vector<FieldDef*>& fields = definition.fields.vec;
        const bool by_position = definition.fixed && object.kind() == Kind::array;
        if (!by_position) {
            for (const Json& member : object.members()) {
                if (member.key() == "$schema" || definition.fields.Lookup(member.key()) != nullptr) continue;
                attempt([&] {
                    member.fail(
                        fmt::format("is not a field of {}: use {}", definition.name, names_of(fields)));
                });
            }
        } else if (object.items().size() != fields.size()) {
            object.fail(fmt::format("must have {} values: {}", fields.size(), names_of(fields)));
        }
        line(object, "{", "\n");
        for (std::size_t i = 0; i < fields.size(); ++i) {
            const Json* given = by_position ? &object.items()[i] : object.find(fields[i]->name);
            attempt([&] { member(object, given, *fields[i], definition.fixed); });
        }
        line(object, "}");
    }

    void member(const Json& object, const Json* given, const FieldDef& field, bool in_struct) {
        if (given == nullptr || given->kind() == Kind::null) {
            if (in_struct || field.IsRequired()) object.fail(fmt::format("needs '{}'", field.name));
            return;
        }
        if (field.deprecated) {
            context_.warn(fmt::format("'{}' is deprecated, and left out", field.name), given->where());
            return;
        }
        result_.text.append(field.name).append(":");
        const Json* partner = partner_of(object, *given, field);
        if (field.flexbuffer) {
            untyped(*given);
        } else if (field.nested_flatbuffer != nullptr) {
            table(*given, *field.nested_flatbuffer);
        } else {
            typed(*given, field.value.type, field,
                  element_of(field) == flatbuffers::BASE_TYPE_UNION ? partner : nullptr);
        }
    }

    // `tag` says which member a union holds. For a vector of unions it is a list.
    void typed(const Json& value, Type type, const FieldDef& field, const Json* tag) {
        if (IsSeries(type)) return series(value, type, field, tag);
        if (tag != nullptr) type = member_named(*tag, *type.enum_def).union_type;
        if (type.base_type == flatbuffers::BASE_TYPE_NONE) value.fail("is given, but its type is NONE");
        if (type.base_type == flatbuffers::BASE_TYPE_STRUCT) return table(value, *type.struct_def);
        if (IsString(type)) return string(value, field);
        scalar(value, type, field);
    }

    void series(const Json& list, const Type& type, const FieldDef& field, const Json* tags) {
        std::vector<const Json*> items;
        for (const Json& item : list.items()) items.push_back(&item);
        if (IsArray(type) && items.size() != type.fixed_length)
            list.fail(fmt::format("must have {} values", type.fixed_length));
        if (tags != nullptr && tags->items().size() != items.size())
            tags->fail(fmt::format("must have as many values as '{}'", field.name));
        if (IsVector(type) && type.element == flatbuffers::BASE_TYPE_STRUCT && type.struct_def->has_key)
            order_by_key_hash(items, *type.struct_def);
        line(list, "[", "\n");
        for (std::size_t i = 0; i < items.size(); ++i)
            attempt([&] {
                typed(*items[i], type.VectorType(), field, tags != nullptr ? &tags->items()[i] : nullptr);
            });
        line(list, "]");
    }

    void string(const Json& value, const FieldDef& field) {
        const flatbuffers::Value* mark = field.attributes.Lookup(reference_attribute);
        // Editors write an empty string for a reference that is not set.
        if (mark == nullptr || value.text().empty()) return quoted(value, value.text());
        const std::string name =
            IsString(mark->type) ? value.reference(mark->constant) : value.asset(extensions_);
        context_.runtime_dependency(name);
        quoted(value, name);
    }

    void scalar(const Json& value, const Type& type, const FieldDef& field) {
        const bool flags =
            type.enum_def != nullptr && type.enum_def->attributes.Lookup("bit_flags") != nullptr;
        const std::string& spelling = value.spelling();
        if (type.enum_def != nullptr && !flags)
            return quoted(value, member_named(value, *type.enum_def).name);
        if (IsBool(type.base_type)) return line(value, value.boolean() ? "true" : "false");
        if (value.kind() == Kind::string) {
            // JSON has no other way to write infinity.
            const bool infinite = IsFloat(type.base_type) && (spelling == "inf" || spelling == "-inf");
            if (flags && spelling.empty()) return line(value, "0");
            if (flags || infinite || field.attributes.Lookup("hash") != nullptr)
                return quoted(value, spelling);
        }
        if (IsInteger(type.base_type)) return line(value, whole_number(value, type.base_type));
        // The parser would turn a number that is too large into infinity.
        constexpr double largest = std::numeric_limits<double>::max();
        type.base_type == flatbuffers::BASE_TYPE_FLOAT ? value.number() : value.number(-largest, largest);
        line(value, spelling);
    }

    void untyped(const Json& value) {
        const bool object = value.kind() == Kind::object;
        if (value.kind() == Kind::string) return quoted(value, value.text());
        if (value.kind() == Kind::null) return line(value, "null");
        if (!object && value.kind() != Kind::array) return line(value, value.spelling());
        line(value, object ? "{" : "[", "\n");
        for (const Json& child : object ? value.members() : value.items()) {
            if (object) quoted(child, child.key(), ":\n");
            untyped(child);
        }
        line(value, object ? "}" : "]");
    }

    const sdk::BuildContext& context_;
    const sdk::CookedExtensions& extensions_;
    Canonical result_;
    bool failed_ = false;
};

}  // namespace

Canonical canonicalise(const sdk::BuildContext& context, const Json& root, const StructDef& table,
                       const sdk::CookedExtensions& extensions) {
    return Writer(context, extensions).write(root, table);
}

}  // namespace kiln::processors::settings
