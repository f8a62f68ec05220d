// Predicts the error of each layout, rotation and partition without encoding, and keeps the likeliest.
#if defined(KILN_BC7_ESTIMATE) == defined(HWY_TARGET_TOGGLE)
#ifdef KILN_BC7_ESTIMATE
#undef KILN_BC7_ESTIMATE
#else
#define KILN_BC7_ESTIMATE
#endif

#include "processors/texture/bc7/block.hpp"
#include "processors/texture/bc7/lanes.hpp"
#include "processors/texture/bc7/partitions.hpp"
#include "processors/texture/bc7/search.hpp"

#include <bit>

HWY_BEFORE_NAMESPACE();
namespace kiln::processors::texture::bc7::HWY_NAMESPACE {

// Each lane's lowest candidates, in order.
struct Shortlist {
    explicit HWY_INLINE Shortlist(std::size_t ranks) : length(ranks) {
        for (std::size_t rank = 0; rank < length; ++rank) keys[rank] = all(Candidate().error());
    }

    HWY_INLINE void offer(Floats error, LayoutId layout, unsigned variant) {
        const Words key =
            (bits_of(error) & words(Candidate::error_mask)) | words(Candidate::label(layout, variant));
        // Positive floats are ordered as their bits are.
        insert(hn::BitCast(FloatTag(), key));
    }

    HWY_INLINE void merge(const Shortlist& other) {
        for (std::size_t rank = 0; rank < other.length; ++rank) insert(other.keys[rank]);
    }

    HWY_INLINE void insert(Floats entrant) {
        for (std::size_t rank = 0; rank < length; ++rank) {
            const Floats holder = keys[rank];
            keys[rank] = hn::Min(holder, entrant);
            entrant = hn::Max(holder, entrant);
        }
    }

    std::array<Floats, longest_shortlist> keys;
    std::size_t length;
};

// Squared distances of pixels from their mean, along the line that fits them best and across it.
struct Spread {
    Floats along;
    Floats across;
};

// Finds the largest eigenvalue as if only two were not zero, which needs no iteration.
template <std::size_t Channels>
HWY_INLINE Spread spread_of(const Symmetric<Channels>& scatter, float count) {
    Floats trace = scatter(0, 0);
    Floats diagonal = trace * trace;
    Floats rest = all(0);
    for (std::size_t a = 1; a < Channels; ++a) {
        trace += scatter(a, a);
        diagonal += scatter(a, a) * scatter(a, a);
        for (std::size_t b = 0; b < Channels; ++b)
            if (b < a) rest += scatter(a, b) * scatter(a, b);
    }
    const Floats squares = diagonal + (rest + rest);
    const Floats gap = hn::Sqrt(hn::Max(squares + squares - trace * trace, all(0)));
    return {(trace + gap) * all(0.5F / count), hn::Max(trace - gap, all(0)) * all(0.5F / count)};
}

// The share of the spread along a line that is typically lost between its steps.
constexpr float step_loss(Precision precision) {
    return precision.index_bits == 2 ? 0.028F : precision.index_bits == 3 ? 0.007F : 0.001F;
}

// What a block typically loses to the rounding of its endpoints, by layout.
constexpr std::array<float, layouts.size()> endpoint_loss{200, 28, 150, 14, 90, 90, 14, 8, 18, 90};

HWY_INLINE Floats predict(LayoutId id, Spread spread) {
    return spread.across + spread.along * all(step_loss(layouts[id].colour)) + all(endpoint_loss[id]);
}

template <std::size_t Channels>
HWY_INLINE Moments<Channels> whole_block(const Plane* planes) {
    auto moments = Moments<Channels>::none();
    for (std::size_t pixel = 0; pixel < 16; ++pixel) moments.add(planes, pixel, all(1));
    return moments;
}

// Channels is 3 for opaque blocks, here and below.
template <std::size_t Channels>
void estimate_undivided(const Plane* planes, const Plan& plan, Shortlist& shortlist) {
    const Symmetric<Channels> scatter = whole_block<Channels>(planes).scatter(all(16));
    constexpr LayoutId single = Channels == 3 ? mode6_opaque : mode6;
    shortlist.offer(predict(single, spread_of(scatter, 16)), single, 0);

    constexpr std::array rotating{mode4_fine_scalar, mode4_fine_colour, mode5};
    std::array lists{Shortlist(plan.per_layout), Shortlist(plan.per_layout), Shortlist(plan.per_layout)};
    for (unsigned rotation = 0; rotation < 4; ++rotation) {
        const unsigned apart = rotated_channel(rotation);
        Symmetric<Channels> others = scatter;
        Floats alone = all(0);
        if (apart < Channels) {
            alone = scatter(apart, apart) * all(1.0F / 16);
            for (std::size_t channel = 0; channel < Channels; ++channel) others(apart, channel) = all(0);
        }
        const Spread spread = spread_of(others, 16);
        for (std::size_t i = 0; i < rotating.size(); ++i) {
            const LayoutId id = rotating[i];
            lists[i].offer(predict(id, spread) + alone * all(step_loss(layouts[id].scalar)), id, rotation);
        }
    }
    for (const Shortlist& list : lists) shortlist.merge(list);
}

template <std::size_t Channels, unsigned Subsets>
void estimate_divided(const Plane* planes, const Plan& plan, Shortlist& shortlist) {
    Shortlist fine(plan.per_layout), coarse(plan.per_layout);
    const Moments<Channels> whole = whole_block<Channels>(planes);
    std::array<Moments<Channels>, Subsets - 1> parts;
    for (Moments<Channels>& part : parts) part = Moments<Channels>::none();

    for (const Stop& stop : tour(Subsets, plan.all_halves)) {
        Moments<Channels> last = whole;
        Spread total{all(0), all(0)};
        float left = 16;
        for (unsigned i = 0; i < Subsets; ++i) {
            float count = left;
            if (i + 1 < Subsets) {
                for (unsigned changes = stop.changes[i]; changes != 0; changes &= changes - 1) {
                    const auto pixel = static_cast<unsigned>(std::countr_zero(changes));
                    parts[i].add(planes, pixel, all((stop.members[i] >> pixel & 1) != 0 ? 1.0F : -1.0F));
                }
                last = last.without(parts[i]);
                count = static_cast<float>(std::popcount(stop.members[i]));
                left -= count;
            }
            const Spread spread = spread_of((i + 1 < Subsets ? parts[i] : last).scatter(all(count)), count);
            // Two pixels can be the ends, and lose nothing between steps.
            total = {total.along + spread.along * all(1 - 2 / count), total.across + spread.across};
        }
        constexpr LayoutId two_bits = Channels == 4 ? mode7 : Subsets == 2 ? mode3 : mode2;
        constexpr LayoutId three_bits = Subsets == 2 ? mode1 : mode0;
        coarse.offer(predict(two_bits, total), two_bits, stop.partition);
        if (Channels == 3 && stop.partition < 1U << layouts[three_bits].variant_bits)
            fine.offer(predict(three_bits, total), three_bits, stop.partition);
    }
    shortlist.merge(coarse);
    shortlist.merge(fine);
}

}  // namespace kiln::processors::texture::bc7::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
