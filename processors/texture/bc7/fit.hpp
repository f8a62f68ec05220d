// Finds the endpoints and indices of one line through some of a block's pixels.
#if defined(KILN_BC7_FIT) == defined(HWY_TARGET_TOGGLE)
#ifdef KILN_BC7_FIT
#undef KILN_BC7_FIT
#else
#define KILN_BC7_FIT
#endif

#include "processors/texture/bc7/block.hpp"
#include "processors/texture/bc7/lanes.hpp"
#include "processors/texture/bc7/search.hpp"

HWY_BEFORE_NAMESPACE();
namespace kiln::processors::texture::bc7::HWY_NAMESPACE {

// A Line in each lane, and the sum of its squared errors once decoded.
struct Fit {
    Floats error;
    std::array<Words, 2> ends;
    std::array<Words, 2> indices;  // Eight pixels each
};

// Rounds to the values that an endpoint's channel can have once a decoder has widened it to eight bits.
class Grid {
public:
    explicit HWY_INLINE Grid(Precision precision) {
        const auto levels = static_cast<float>(1U << precision.total_bits());
        stride_ = precision.parity == Parity::none ? 1 : 2;
        scale_ = (levels - 1) / 255 / stride_;
        highest_ = levels / stride_ - 1;
        widen_ = levels == 256 ? 1 : 256 / levels + 256 / (levels * levels);
    }

    HWY_INLINE Floats round(Floats value, float parity) const {
        const Floats code = nearest(clamp(value * all(scale_) - all(parity / 2), all(highest_)));
        // Widening repeats the top bits below, and the offset makes `nearest` drop those that do not fit.
        return nearest(exact_mul_add(code, all(stride_ * widen_), all(parity * widen_ - 255.0F / 512)));
    }

private:
    float stride_, scale_, highest_, widen_;
};

template <std::size_t Channels>
class LineFitter {
public:
    // Bit i of `members` says whether the line is for pixel i.
    HWY_INLINE LineFitter(const Plane* planes, Words members, Precision precision)
        : planes_(planes),
          precision_(precision),
          grid_(precision),
          steps_(static_cast<float>((1U << precision.index_bits) - 1)) {
        auto moments = Moments<Channels>::none();
        count_ = all(0);
        for (std::size_t pixel = 0; pixel < 16; ++pixel) {
            inside_[pixel] = to_floats(members & words(1));
            members = hn::ShiftRight<1>(members);
            count_ += inside_[pixel];
            moments.add(planes, pixel, inside_[pixel]);
        }
        sums_ = moments.sums;
        share_ = all(1) / count_;
        span_axis(principal_axis(moments.scatter(count_)));

        // The parity bit is alpha's too, and must not make clear pixels visible or opaque ones translucent.
        odd_cost_ = all(0);
        if constexpr (Channels == 4) {
            odd_cost_ = hn::IfThenElseZero(sums_[3] == all(0), all(forbidden)) -
                        hn::IfThenElseZero(sums_[3] == count_ * all(255), all(forbidden));
        }
    }

    HWY_INLINE Fit fit(Starts starts) const {
        Fit best{all(forbidden), {words(0), words(0)}, {words(0), words(0)}};
        for (unsigned start = starts.first; start < starts.end; ++start)
            assign(solve(assign(starting_ends(start), best)), best);
        return best;
    }

private:
    using Ends = std::array<Colour<Channels>, 2>;

    // Sums over the pixels of the second end's weight (0 to 64), its square, and its product with each
    // channel.
    struct Weights {
        Floats sum;
        Floats squares;
        Colour<Channels> products;
    };

    static constexpr float forbidden = 1e15F;

    // By power iteration, from the channel that varies most. Zero if none does.
    static HWY_INLINE Colour<Channels> principal_axis(const Symmetric<Channels>& scatter) {
        Colour<Channels> axis;
        Floats largest = all(0);
        for (Floats& part : axis) part = all(0);
        for (std::size_t a = 0; a < Channels; ++a) {
            for (std::size_t b = 0; b < Channels; ++b)
                axis[b] = hn::IfThenElse(scatter(a, a) > largest, scatter(a, b), axis[b]);
            largest = hn::Max(largest, scatter(a, a));
        }
        const Floats scale = all(1) / hn::Max(largest, all(1));
        for (int round = 0; round < 2; ++round) {
            const Colour<Channels> before = axis;
            for (std::size_t a = 0; a < Channels; ++a) {
                axis[a] = scatter(a, 0) * before[0];
                for (std::size_t b = 1; b < Channels; ++b) axis[a] += scatter(a, b) * before[b];
                axis[a] *= scale;
            }
        }
        return axis;
    }

    // Finds the stretch of the axis that the pixels cover.
    HWY_INLINE void span_axis(const Colour<Channels>& axis) {
        Floats centre = all(0), length = all(0), lowest = all(0), highest = all(0);
        for (std::size_t c = 0; c < Channels; ++c) {
            centre += axis[c] * sums_[c];
            length += axis[c] * axis[c];
        }
        centre *= share_;
        for (std::size_t pixel = 0; pixel < 16; ++pixel) {
            Floats along = axis[0] * planes_[0][pixel] - centre;
            for (std::size_t c = 1; c < Channels; ++c) along += axis[c] * planes_[c][pixel];
            lowest = hn::Min(lowest, along * inside_[pixel]);
            highest = hn::Max(highest, along * inside_[pixel]);
        }
        const Floats scale = all(1) / hn::Max(length, all(1));
        for (std::size_t c = 0; c < Channels; ++c) {
            extremes_[0][c] = sums_[c] * share_ + axis[c] * (lowest * scale);
            extremes_[1][c] = sums_[c] * share_ + axis[c] * (highest * scale);
        }
    }

    HWY_INLINE Ends starting_ends(unsigned start) const {
        const auto& outwards = start_offsets[start];
        Ends ends;
        for (std::size_t c = 0; c < Channels; ++c) {
            const Floats extent = extremes_[1][c] - extremes_[0][c];
            ends[0][c] = extremes_[0][c] - extent * all(outwards[0] / steps_);
            ends[1][c] = extremes_[1][c] + extent * all(outwards[1] / steps_);
        }
        return round_ends(ends, all(1), all(1), all(0.5F));
    }

    // Gives each pixel the nearest step between `ends`, decodes it, and replaces `best` in the lanes where
    // this does better.
    HWY_INLINE Weights assign(const Ends& ends, Fit& best) const {
        Colour<Channels> extent, slope, base;
        Floats length = all(0), origin = all(0), error = all(0);
        Weights weights{all(0), all(0)};
        for (std::size_t c = 0; c < Channels; ++c) {
            extent[c] = ends[1][c] - ends[0][c];
            length = exact_mul_add(extent[c], extent[c], length);
            origin -= extent[c] * ends[0][c];
            slope[c] = extent[c] * all(1.0F / 64) + all(1.0F / 8192);  // A decoder rounds halves up
            base[c] = ends[0][c] + all(rounder);
            weights.products[c] = all(0);
        }
        const Floats scale = all(steps_) / hn::Max(length, all(1));
        // The format's weights are 64 * index / steps, rounded.
        const Floats step_weight = nearest(all(64 * 1024 / steps_)) * all(1.0F / 1024);

        std::array<Words, 2> indices;
        for (std::size_t half = 0; half < 2; ++half) {
            Words nibbles = words(0);
            for (std::size_t pixel = 8 * half + 8; pixel-- > 8 * half;) {
                Floats along = origin;
                for (std::size_t c = 0; c < Channels; ++c)
                    along = exact_mul_add(extent[c], planes_[c][pixel], along);
                const Floats index = clamp(along * scale, all(steps_)) + all(rounder);
                const Floats weight =
                    (exact_mul_add(index - all(rounder), step_weight, all(rounder)) - all(rounder)) *
                    inside_[pixel];
                weights.sum += weight;
                weights.squares = exact_mul_add(weight, weight, weights.squares);
                for (std::size_t c = 0; c < Channels; ++c)
                    weights.products[c] = exact_mul_add(weight, planes_[c][pixel], weights.products[c]);
                nibbles = hn::ShiftLeft<4>(nibbles) | (bits_of(index) & words(15));
                Floats squares = all(0);
                for (std::size_t c = 0; c < Channels; ++c) {
                    const Floats miss =
                        exact_mul_add(weight, slope[c], base[c]) - all(rounder) - planes_[c][pixel];
                    squares = exact_mul_add(miss, miss, squares);
                }
                error = exact_mul_add(squares, inside_[pixel], error);
            }
            indices[half] = nibbles;
        }
        keep_better({error, {to_bytes(ends[0]), to_bytes(ends[1])}, indices}, best);
        return weights;
    }

    static HWY_INLINE Words to_bytes(const Colour<Channels>& colour) {
        Words bytes = words(0);
        for (std::size_t c = Channels; c-- > 0;)
            bytes = hn::ShiftLeft<8>(bytes) | (bits_of(colour[c] + all(rounder)) & words(255));
        return bytes;
    }

    static HWY_INLINE void keep_better(const Fit& fit, Fit& best) {
        const auto better = hn::RebindMask(WordTag(), fit.error < best.error);
        best.error = hn::Min(fit.error, best.error);
        for (std::size_t i = 0; i < 2; ++i) {
            best.ends[i] = hn::IfThenElse(better, fit.ends[i], best.ends[i]);
            best.indices[i] = hn::IfThenElse(better, fit.indices[i], best.indices[i]);
        }
    }

    // The storable ends that suit these weights best.
    HWY_INLINE Ends solve(const Weights& weights) const {
        const Floats scale = all(64) / hn::Max(weights.squares * count_ - weights.sum * weights.sum, all(1));
        const Floats middle = weights.sum * share_ * all(1.0F / 64);
        Ends ideal;
        for (std::size_t c = 0; c < Channels; ++c) {
            const Floats extent = (weights.products[c] * count_ - weights.sum * sums_[c]) * scale;
            ideal[0][c] = sums_[c] * share_ - extent * middle;
            ideal[1][c] = ideal[0][c] + extent;
        }

        // Adding 64 makes the ends straddle a subset of one colour.
        const Floats second = weights.squares + all(64);
        const Floats both = weights.sum * all(64) - weights.squares + all(64);
        const Floats coupling = both / second;
        const Floats first = count_ * all(64 * 64) - weights.sum * all(128) + second - both * coupling;
        return round_ends(ideal, first, second, coupling);
    }

    // Missing the ideal ends by x and y costs first * x^2 + second * (y + coupling * x)^2. So the first end
    // is rounded, and the second makes up for it, under each choice of parity bits.
    HWY_INLINE Ends round_ends(const Ends& ideal, Floats first, Floats second, Floats coupling) const {
        Ends best = ideal;
        Floats lowest = all(4 * forbidden);
        const unsigned choices = precision_.parity == Parity::none ? 1 : 2;
        for (unsigned p = precision_.parity == Parity::odd ? 1 : 0; p < choices; ++p) {
            Ends ends;
            Colour<Channels> target;
            const Floats first_cost = round_end(ideal[0], p, first, ends[0]);
            for (std::size_t c = 0; c < Channels; ++c)
                target[c] = ideal[1][c] - coupling * (ends[0][c] - ideal[0][c]);
            for (unsigned q = 0; q < choices; ++q) {
                if (q != p && precision_.parity != Parity::each) continue;
                const Floats cost = first_cost + round_end(target, q, second, ends[1]);
                for (std::size_t end = 0; end < 2; ++end)
                    for (std::size_t c = 0; c < Channels; ++c)
                        best[end][c] = hn::IfThenElse(cost < lowest, ends[end][c], best[end][c]);
                lowest = hn::Min(lowest, cost);
            }
        }
        return best;
    }

    // Returns the cost of the rounding.
    HWY_INLINE Floats round_end(const Colour<Channels>& ideal, unsigned parity, Floats importance,
                                Colour<Channels>& end) const {
        Floats squares = all(0);
        for (std::size_t c = 0; c < Channels; ++c) {
            end[c] = grid_.round(ideal[c], static_cast<float>(parity));
            squares += (end[c] - ideal[c]) * (end[c] - ideal[c]);
        }
        return squares * importance + odd_cost_ * all(static_cast<float>(parity));
    }

    const Plane* planes_;
    Precision precision_;
    Grid grid_;
    float steps_;
    Plane inside_;  // 1 or 0
    Floats count_;
    Floats share_;  // 1 / count_
    Floats odd_cost_;
    Colour<Channels> sums_;
    Ends extremes_;
};

template <std::size_t Channels>
HWY_NOINLINE Fit fit_line(const Plane* planes, Words members, Precision precision, Starts starts) {
    return LineFitter<Channels>(planes, members, precision).fit(starts);
}

}  // namespace kiln::processors::texture::bc7::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
