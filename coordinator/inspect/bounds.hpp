// Reads parts of a file that may be damaged.
#pragma once

#include "common/bytes.hpp"
#include "common/error.hpp"

namespace kiln::inspect {

inline void expect(bool is_sound) {
    if (!is_sound) throw Error("it is damaged or cut short");
}

inline std::string_view part_of(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
    expect(offset <= bytes.size() && size <= bytes.size() - offset);
    return bytes.substr(offset, size);
}

template <class T>
T read(std::string_view bytes, std::uint64_t offset) {
    return load<T>(part_of(bytes, offset, sizeof(T)).data());
}

}  // namespace kiln::inspect
