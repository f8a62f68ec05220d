// Vectors that hold one block in each lane. Highway includes this once for each instruction set.
//
// Lanes never meet, and only operations that IEEE 754 rounds exactly are used, so neither a vector's width
// nor the instruction set can change a result.
#if defined(KILN_BC7_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef KILN_BC7_LANES
#undef KILN_BC7_LANES
#else
#define KILN_BC7_LANES
#endif

#include "processors/texture/bc7/block.hpp"

#include <hwy/highway.h>

#include <array>
#include <cstring>
#include <span>

HWY_BEFORE_NAMESPACE();
namespace kiln::processors::texture::bc7::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::ScalableTag<float>;
using WordTag = hn::RebindToUnsigned<FloatTag>;
using IntTag = hn::RebindToSigned<FloatTag>;
using Floats = hn::Vec<FloatTag>;
using Words = hn::Vec<WordTag>;

constexpr std::size_t lanes = hn::MaxLanes(FloatTag());

template <std::size_t Channels>
using Colour = std::array<Floats, Channels>;

// A number for each pixel. A block is one plane for each channel.
using Plane = std::array<Floats, 16>;

HWY_INLINE Floats all(float value) {
    return hn::Set(FloatTag(), value);
}

HWY_INLINE Words words(std::uint32_t value) {
    return hn::Set(WordTag(), value);
}

HWY_INLINE Words bits_of(Floats value) {
    return hn::BitCast(WordTag(), value);
}

HWY_INLINE Floats to_floats(Words value) {
    return hn::ConvertTo(FloatTag(), hn::BitCast(IntTag(), value));
}

// a * b + c, only for products that fit a float's 24 bits: for those, fusing changes nothing.
HWY_INLINE Floats exact_mul_add(Floats a, Floats b, Floats c) {
    return hn::MulAdd(a, b, c);
}

// Adding this rounds a small number to a whole one, which is then in the sum's low bits.
constexpr float rounder = 3 << 22;

HWY_INLINE Floats nearest(Floats value) {
    return (value + all(rounder)) - all(rounder);
}

HWY_INLINE Floats clamp(Floats value, Floats highest) {
    return hn::Min(hn::Max(value, all(0)), highest);
}

HWY_INLINE Words load(const std::array<std::uint32_t, lanes>& values) {
    return hn::LoadU(WordTag(), values.data());
}

template <class Vector>
HWY_INLINE auto unload(Vector vector) {
    std::array<hn::TFromV<Vector>, lanes> values;
    hn::StoreU(vector, hn::DFromV<Vector>(), values.data());
    return values;
}

HWY_INLINE std::uint32_t lane_of(const Words& vector, std::size_t lane) {
    std::uint32_t value = 0;
    std::memcpy(&value, reinterpret_cast<const char*>(&vector) + lane * sizeof value, sizeof value);
    return value;
}

// Gives each lane the pixels of a block.
HWY_INLINE void load_planes(const std::array<const std::uint8_t*, lanes>& blocks, std::span<Plane> planes) {
    std::array<std::array<std::uint32_t, lanes>, 16> pixels;
    for (std::size_t lane = 0; lane < lanes; ++lane)
        for (std::size_t i = 0; i < 16; ++i) pixels[i][lane] = pixel_at(blocks[lane], i);
    for (std::size_t i = 0; i < 16; ++i) {
        Words rest = load(pixels[i]);
        for (Plane& plane : planes) {
            plane[i] = to_floats(rest & words(255));
            rest = hn::ShiftRight<8>(rest);
        }
    }
}

// A symmetric matrix, of which only the lower triangle is kept.
template <std::size_t Channels>
struct Symmetric {
    HWY_INLINE Floats& operator()(std::size_t a, std::size_t b) { return cells[place(a, b)]; }
    HWY_INLINE Floats operator()(std::size_t a, std::size_t b) const { return cells[place(a, b)]; }
    static constexpr std::size_t place(std::size_t a, std::size_t b) {
        return a < b ? b * (b + 1) / 2 + a : a * (a + 1) / 2 + b;
    }

    std::array<Floats, Channels*(Channels + 1) / 2> cells;
};

// Sums over some pixels, of their channels and of each product of two. All are whole and exact.
template <std::size_t Channels>
struct Moments {
    static HWY_INLINE Moments none() {
        Moments moments;
        for (Floats& sum : moments.sums) sum = all(0);
        for (Floats& product : moments.products.cells) product = all(0);
        return moments;
    }

    // `times` is 1, 0 or -1.
    HWY_INLINE void add(const Plane* planes, std::size_t pixel, Floats times) {
        for (std::size_t a = 0; a < Channels; ++a) {
            const Floats value = planes[a][pixel] * times;
            sums[a] += value;
            for (std::size_t b = 0; b < Channels; ++b)
                if (b <= a) products(a, b) = exact_mul_add(value, planes[b][pixel], products(a, b));
        }
    }

    HWY_INLINE Moments without(const Moments& part) const {
        Moments rest = *this;
        for (std::size_t i = 0; i < Channels; ++i) rest.sums[i] -= part.sums[i];
        for (std::size_t i = 0; i < products.cells.size(); ++i)
            rest.products.cells[i] -= part.products.cells[i];
        return rest;
    }

    // The covariance matrix times the square of the number of pixels, which keeps it whole.
    HWY_INLINE Symmetric<Channels> scatter(Floats count) const {
        Symmetric<Channels> matrix;
        for (std::size_t a = 0; a < Channels; ++a)
            for (std::size_t b = 0; b < Channels; ++b)
                if (b <= a) matrix(a, b) = hn::NegMulAdd(sums[a], sums[b], products(a, b) * count);  // Exact
        return matrix;
    }

    Colour<Channels> sums;
    Symmetric<Channels> products;
};

}  // namespace kiln::processors::texture::bc7::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
