// All that is particular to each GPU format: how it is encoded, and what each container calls it.
#pragma once

#include "processors/texture/encode.hpp"

#include <string_view>
#include <vector>

namespace kiln::processors::texture {

// A format's number in some API. `srgb` is 0 if it has no such variant.
struct FormatCode {
    std::uint32_t linear = 0;
    std::uint32_t srgb = 0;

    std::uint32_t choose(bool is_srgb) const { return is_srgb ? srgb : linear; }
};

// Channel numbers of the Khronos Data Format. Block formats call their colour data channel 0.
enum class Channel : std::uint8_t { red = 0, green = 1, blue = 2, alpha = 15 };

struct Format {
    std::string_view name;
    void (*encode)(const Strip&);  // Null for half floats, which are not made from 8-bit pixels
    Size block;
    std::uint32_t block_bytes;

    std::string_view four_cc;  // "DX10" if DDS names it by `dxgi`; empty if DDS cannot hold it
    FormatCode dxgi;
    FormatCode vulkan;
    std::uint32_t colour_model;     // Of the Khronos Data Format
    std::vector<Channel> channels;  // In bit order; they share a block equally

    bool holds_alpha;

    bool is_float() const { return encode == nullptr; }
    bool is_compressed() const { return block.area() > 1; }
    bool is_astc() const { return encode == encode_astc; }
    bool holds_colour() const { return is_float() || vulkan.srgb != 0; }
    // The bytes that an image of this size takes.
    std::size_t bytes(Size size) const;
};

const Format& format_named(std::string_view name);

}  // namespace kiln::processors::texture
