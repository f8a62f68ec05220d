// Views of plain data as bytes, and back. Kiln passes bytes around as std::string_view.
#pragma once

#include <bit>
#include <cstring>
#include <ranges>
#include <string_view>
#include <type_traits>

namespace kiln {

static_assert(std::endian::native == std::endian::little, "Kiln's stored formats are little-endian");

template <class T>
    requires std::has_unique_object_representations_v<T>
std::string_view bytes_of(const T& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <std::ranges::contiguous_range Range>
std::string_view bytes_in(const Range& range) {
    return {reinterpret_cast<const char*>(std::ranges::data(range)),
            std::ranges::size(range) * sizeof(std::ranges::range_value_t<Range>)};
}

template <class T>
    requires std::is_trivially_copyable_v<T>
T load(const char* bytes) {
    T value;
    std::memcpy(&value, bytes, sizeof value);
    return value;
}

constexpr std::size_t padded_to_word(std::size_t size) {
    return (size + 7) & ~std::size_t{7};
}

}  // namespace kiln
