// Writes the bytes of a pack's entries: once for equal ones, aligned, compressed where that pays, in bounded
// memory.
#pragma once

#include <kiln/closure.hpp>

#include <functional>

namespace kiln::processors::pack {

constexpr std::uint32_t frame_size = 1 << 20;

// The pack as it grows.
class Output {
public:
    explicit Output(const sdk::BuildContext& context) : context_(context) {}

    std::uint64_t size() const { return size_; }
    void write(std::span<const std::byte> bytes);
    void align(std::uint32_t alignment);
    void flush();

private:
    const sdk::BuildContext& context_;
    std::vector<std::byte> buffer_;
    std::uint64_t size_ = 0;
};

struct Placement {
    std::uint64_t offset = 0;
    std::uint64_t stored_size = 0;
    std::vector<std::uint32_t> frames;  // Empty if it is stored as it is
};

struct PayloadOptions {
    std::uint32_t alignment = 1;
    int level = 0;
    std::function<bool(std::string_view name)> stays_mappable;
};

// One placement a member, in order.
std::vector<Placement> write_payload(const sdk::BuildContext& context, Output& output,
                                     std::span<const sdk::Member> members, const PayloadOptions& options);

}  // namespace kiln::processors::pack
