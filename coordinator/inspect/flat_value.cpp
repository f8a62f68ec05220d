#include "coordinator/inspect/flat_value.hpp"

#include "coordinator/inspect/bounds.hpp"

#include <flatbuffers/flexbuffers.h>
#include <fmt/format.h>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include <cmath>

namespace kiln::inspect {
namespace {

namespace fb = flatbuffers;
using Kind = FlatValue::Kind;

std::size_t follow(std::string_view bytes, std::size_t place) {
    const auto offset = read<fb::uoffset_t>(bytes, place);
    expect(offset >= sizeof offset);
    return place + offset;
}

// Calls `visit` with a zero of the scalar's own type.
template <class Visit>
auto with_scalar(fb::BaseType type, Visit visit) {
    if (type == fb::BASE_TYPE_FLOAT) return visit(0.0F);
    if (type == fb::BASE_TYPE_DOUBLE) return visit(0.0);
    const auto either = [&](auto zero) {
        return fb::IsUnsigned(type) ? visit(std::make_unsigned_t<decltype(zero)>{}) : visit(zero);
    };
    const std::size_t size = fb::SizeOf(type);
    if (size == 1) return either(std::int8_t{});
    if (size == 2) return either(std::int16_t{});
    return size == 4 ? either(std::int32_t{}) : either(std::int64_t{});
}

// Empty if the number has no name.
std::string enum_name(const fb::EnumDef& choices, std::uint64_t number) {
    const bool is_flags = choices.attributes.Lookup("bit_flags") != nullptr;
    std::vector<std::string_view> names;
    std::uint64_t named = 0;
    for (const fb::EnumVal* choice : choices.Vals()) {
        const std::uint64_t value = choice->GetAsUInt64();
        if (value != (is_flags ? number & value : number)) continue;
        names.emplace_back(choice->name);
        named |= value;
    }
    return named == number ? fmt::format("{}", fmt::join(names, " ")) : "";
}

template <class T>
std::pair<Kind, std::string> scalar_text(const fb::Type& type, T number) {
    if constexpr (std::is_floating_point_v<T>) {
        return {std::isfinite(number) ? Kind::real : Kind::word, fmt::format("{}", number)};
    } else {
        if (type.base_type == fb::BASE_TYPE_BOOL) return {Kind::number, number != 0 ? "true" : "false"};
        const std::string name =
            type.enum_def == nullptr ? "" : enum_name(*type.enum_def, static_cast<std::uint64_t>(+number));
        return name.empty() ? std::pair(Kind::number, std::to_string(number)) : std::pair(Kind::word, name);
    }
}

// This also refuses text that is not UTF-8.
std::string checked_json(std::string text) {
    boost::json::error_code error;
    boost::json::parse(text, error, {}, {.max_depth = 64});
    expect(!error);
    return text;
}

std::string flexbuffer_text(std::string_view bytes) {
    const std::vector<std::uint8_t> aligned(bytes.begin(), bytes.end());
    expect(!aligned.empty() && flexbuffers::VerifyBuffer(aligned.data(), aligned.size()));
    std::string text;
    flexbuffers::GetRoot(aligned).ToString(true, true, text);
    return checked_json(text);
}

}  // namespace

FlatValue FlatValue::root(std::string_view bytes, fb::StructDef& table) {
    FlatValue value(bytes, fb::Type(fb::BASE_TYPE_STRUCT, &table), 0);
    // Tables may be shared, so a small file could otherwise take for ever.
    std::size_t budget = 1024 + 16 * bytes.size();
    value.check(0, budget);
    return value;
}

FlatValue::FlatValue(std::string_view bytes, const fb::Type& type, std::size_t place)
    : bytes_(bytes), type_(type), start_(place) {
    if (fb::IsScalar(type.base_type)) {
        std::tie(kind_, text_) = with_scalar(
            type.base_type, [&](auto zero) { return scalar_text(type, read<decltype(zero)>(bytes, place)); });
    } else if (fb::IsStruct(type)) {
        kind_ = Kind::structure;
        part_of(bytes, place, type.struct_def->bytesize);
    } else if (fb::IsArray(type)) {
        kind_ = Kind::list;
        size_ = type.fixed_length;
    } else if (type.base_type == fb::BASE_TYPE_STRUCT) {
        kind_ = Kind::table;
        start_ = follow(bytes, place);
    } else {
        start_ = follow(bytes, place) + sizeof(fb::uoffset_t);
        size_ = read<fb::uoffset_t>(bytes, start_ - sizeof(fb::uoffset_t));
        kind_ = fb::IsString(type) ? Kind::string : Kind::list;
        const std::size_t item_size = kind_ == Kind::list ? fb::InlineSize(type.VectorType()) : 1;
        const std::string_view content = part_of(bytes, start_, size_ * item_size);
        if (kind_ == Kind::list) return;
        expect(read<char>(bytes, start_ + size_) == 0);
        text_ = checked_json(boost::json::serialize(boost::json::string_view(content)));
    }
}

FlatValue::Fields FlatValue::fields() const {
    Fields found;
    for (const fb::FieldDef* definition : type_.struct_def->fields.vec) {
        if (definition->deprecated) continue;
        const fb::Value& value = definition->value;
        const std::size_t place = kind_ == Kind::table ? place_of(value.offset) : start_ + value.offset;
        expect(place != 0 || !definition->IsRequired());
        if (place != 0) {
            found.emplace_back(definition->name, field(*definition, place));
        } else if (fb::IsScalar(value.type.base_type) && !definition->IsScalarOptional()) {
            found.emplace_back(definition->name, with_scalar(value.type.base_type, [&](auto number) {
                                   fb::StringToNumber(value.constant.c_str(), &number);
                                   // A scalar keeps only its text.
                                   return FlatValue({reinterpret_cast<char*>(&number), sizeof number},
                                                    value.type, 0);
                               }));
        }
    }
    return found;
}

FlatValue FlatValue::at(std::size_t index) const {
    const fb::Type type = type_.VectorType();
    const std::size_t place = start_ + index * fb::InlineSize(type);
    return type.base_type == fb::BASE_TYPE_UNION ? union_member(type, place, first_tag_ + index)
                                                 : FlatValue(bytes_, type, place);
}

FlatValue FlatValue::field(const fb::FieldDef& definition, std::size_t place) const {
    const fb::Type& type = definition.value.type;
    // A union's tag, or a list of them, is the field before it.
    const auto tag_place = [&] {
        const std::size_t found = place_of(static_cast<fb::voffset_t>(definition.value.offset - 2));
        expect(found != 0);
        return found;
    };
    if (type.base_type == fb::BASE_TYPE_UNION) return union_member(type, place, tag_place());
    FlatValue value(bytes_, type, place);
    if (type.element == fb::BASE_TYPE_UNION) {
        value.first_tag_ = follow(bytes_, tag_place()) + sizeof(fb::uoffset_t);
    } else if (definition.nested_flatbuffer != nullptr) {
        return {bytes_.substr(value.start_, value.size_),
                fb::Type(fb::BASE_TYPE_STRUCT, definition.nested_flatbuffer), 0};
    } else if (definition.flexbuffer) {
        value.kind_ = Kind::json;
        value.text_ = flexbuffer_text(bytes_.substr(value.start_, value.size_));
    }
    return value;
}

FlatValue FlatValue::union_member(const fb::Type& type, std::size_t place, std::size_t tag_place) const {
    const fb::EnumVal* member = type.enum_def->ReverseLookup(read<std::uint8_t>(bytes_, tag_place), true);
    expect(member != nullptr && member->IsNonZero());
    // Here a struct, too, is behind an offset.
    return {bytes_, member->union_type, fb::IsStruct(member->union_type) ? follow(bytes_, place) : place};
}

// Zero for a field that the table leaves out.
std::size_t FlatValue::place_of(fb::voffset_t slot) const {
    const std::size_t vtable = start_ - static_cast<std::size_t>(read<fb::soffset_t>(bytes_, start_));
    const std::string_view slots = part_of(bytes_, vtable, read<fb::voffset_t>(bytes_, vtable));
    const std::size_t offset = slot < slots.size() ? read<fb::voffset_t>(slots, slot) : 0;
    return offset == 0 ? 0 : start_ + offset;
}

void FlatValue::check(unsigned depth, std::size_t& budget) const {
    constexpr unsigned max_depth = 128;
    expect(depth < max_depth && budget > 0);
    --budget;
    if (kind_ == Kind::table) {
        for (const auto& [name, value] : fields()) {
            if (!fb::IsScalar(value.type_.base_type)) value.check(depth + 1, budget);
        }
    } else if (kind_ == Kind::list && !fb::IsScalar(type_.element) && !fb::IsStruct(type_.VectorType())) {
        for (std::size_t i = 0; i < size_; ++i) at(i).check(depth + 1, budget);
    }
}

}  // namespace kiln::inspect
