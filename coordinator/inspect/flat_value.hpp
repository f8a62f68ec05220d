// Reads a FlatBuffer of any schema, checking each step.
//
// The library's verifier for schemas trusts unions and nested buffers, and its JSON rounds small floats away.
#pragma once

#include <flatbuffers/idl.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace kiln::inspect {

// A place in a buffer, and its type. The buffer and the schema must outlive it.
class FlatValue {
public:
    // `word` is an enum's name, or a float that is not finite. `json` is a FlexBuffer's content.
    enum class Kind : std::uint8_t { number, real, word, string, json, structure, table, list };
    using Fields = std::vector<std::pair<std::string_view, FlatValue>>;

    // Throws an Error unless everything that the root reaches is sound.
    static FlatValue root(std::string_view bytes, flatbuffers::StructDef& table);

    Kind kind() const { return kind_; }
    // Of a value without parts. A number is exact, and a string is in quotes, as in JSON.
    const std::string& text() const { return text_; }
    // In the schema's order. A scalar that is left out has its default.
    Fields fields() const;
    // Of a list.
    std::size_t size() const { return size_; }
    FlatValue at(std::size_t index) const;

private:
    // `place` is where the value, or the offset to it, is.
    FlatValue(std::string_view bytes, const flatbuffers::Type& type, std::size_t place);

    FlatValue field(const flatbuffers::FieldDef& definition, std::size_t place) const;
    FlatValue union_member(const flatbuffers::Type& type, std::size_t place, std::size_t tag_place) const;
    std::size_t place_of(flatbuffers::voffset_t slot) const;
    void check(unsigned depth, std::size_t& budget) const;

    std::string_view bytes_;
    flatbuffers::Type type_;
    std::size_t start_;
    Kind kind_ = Kind::number;
    std::string text_;
    std::size_t size_ = 0;
    std::size_t first_tag_ = 0;  // For a list of unions
};

}  // namespace kiln::inspect
