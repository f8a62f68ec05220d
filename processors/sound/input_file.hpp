// Reads pieces of the action's input through a buffer, so that a file of any length takes little memory.
#pragma once

#include <kiln/context.hpp>

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

namespace kiln::processors::sound {

class InputFile {
public:
    explicit InputFile(const sdk::Reader& context)
        : context_(context), size_(context.info(context.input()).size) {}

    std::uint64_t size() const { return size_; }

    // Shorter than `count` at the end of the file. Valid until the next call.
    std::string_view read(std::uint64_t offset, std::uint64_t count) {
        if (offset >= size_) return {};
        count = std::min(count, size_ - offset);
        if (offset < start_ || offset + count > start_ + buffer_.size()) {
            start_ = offset;
            buffer_.resize(std::clamp<std::uint64_t>(256 * 1024, count, size_ - offset));
            context_.read_at(context_.input(), offset, std::as_writable_bytes(std::span(buffer_)));
        }
        return std::string_view(buffer_).substr(offset - start_, count);
    }

private:
    const sdk::Reader& context_;
    std::uint64_t size_;
    std::uint64_t start_ = 0;
    std::string buffer_;
};

}  // namespace kiln::processors::sound
