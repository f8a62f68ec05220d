// Reads an image file's fields in order, and reports every fault in the same words.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <stdexcept>
#include <string_view>

namespace kiln::processors::texture {

class ByteReader {
public:
    // `kind` names the file format in messages.
    constexpr ByteReader(std::string_view bytes, std::string_view kind) : rest_(bytes), kind_(kind) {}

    std::string_view rest() const { return rest_; }

    void require(std::size_t count) const {
        if (count > rest_.size()) truncated();
    }
    std::string_view take(std::size_t count) {
        require(count);
        const std::string_view taken = rest_.substr(0, count);
        rest_.remove_prefix(count);
        return taken;
    }
    // Without its line feed.
    std::string_view line() {
        const std::string_view text = take(rest_.find('\n'));
        take(1);
        return text;
    }
    ByteReader section(std::size_t count) { return {take(count), kind_}; }

    std::uint8_t byte() { return static_cast<std::uint8_t>(take(1)[0]); }
    std::uint32_t little16() {
        const std::uint32_t low = byte();
        return low | std::uint32_t{byte()} << 8;
    }
    std::uint32_t big16() {
        const std::uint32_t high = byte();
        return high << 8 | byte();
    }
    std::uint32_t big32() {
        const std::uint32_t high = big16();
        return high << 16 | big16();
    }

    [[noreturn]] void truncated() const { throw std::runtime_error(fmt::format("truncated {}", kind_)); }
    [[noreturn]] void corrupt(std::string_view cause) const {
        throw std::runtime_error(fmt::format("corrupt {}: {}", kind_, cause));
    }
    [[noreturn]] void unsupported(std::string_view feature, std::string_view remedy) const {
        throw std::runtime_error(fmt::format("{} {} is not supported: {}", feature, kind_, remedy));
    }

private:
    std::string_view rest_;
    std::string_view kind_;
};

}  // namespace kiln::processors::texture
