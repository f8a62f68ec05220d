// Converts between stored 8-bit values and linear light, with the same result on every machine.
#pragma once

#include <array>
#include <cstdint>

namespace kiln::processors::texture {

// std::pow varies with the C library and the processor, so this finds x^2.4 as x^2 times the fifth
// root of x^2, by Newton's method.
constexpr double srgb_to_linear(double value) {
    if (value <= 0.04045) return value / 12.92;
    const double base = (value + 0.055) / 1.055;
    const double square = base * base;
    double root = 1;
    for (int step = 0; step < 16; ++step) root = (4 * root + square / (root * root * root * root)) / 5;
    return square * root;
}

// A transfer function as tables.
class Transfer {
public:
    // Narrower than sRGB's smallest step, so that a bucket spans at most two values.
    static constexpr std::uint32_t buckets = 4096;

    constexpr explicit Transfer(double (*to_linear)(double)) {
        for (std::size_t value = 0; value < 256; ++value) {
            linear_[value] = static_cast<float>(to_linear(static_cast<double>(value) / 255));
            ceiling_[value] = static_cast<float>(to_linear((static_cast<double>(value) + 0.5) / 255));
        }
        std::uint8_t value = 0;
        for (std::size_t bucket = 0; bucket <= buckets; ++bucket) {
            if (static_cast<float>(bucket) / buckets >= ceiling_[value]) ++value;
            lowest_[bucket] = value;
        }
    }

    float decode(std::uint8_t value) const { return linear_[value]; }

    // The nearest stored value. `linear` is in 0 to 1, and `bucket` is that times `buckets`, rounded down.
    std::uint8_t encode(float linear, std::int32_t bucket) const {
        const std::uint8_t value = lowest_[static_cast<std::size_t>(bucket)];
        return static_cast<std::uint8_t>(value + (linear >= ceiling_[value] ? 1 : 0));
    }

private:
    std::array<float, 256> linear_{};
    std::array<float, 256> ceiling_{};  // Where rounding goes over to the next value
    std::array<std::uint8_t, buckets + 1> lowest_{};
};

inline constexpr Transfer srgb_transfer(srgb_to_linear);
inline constexpr Transfer linear_transfer([](double value) { return value; });

}  // namespace kiln::processors::texture
