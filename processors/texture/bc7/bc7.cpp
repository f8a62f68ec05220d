// A BC7 block stores its pixels as steps along one, two or three lines through colour space. There are some
// 300 ways to choose the mode, rotation and partition, so this encoder predicts first and encodes little:
//
// 1. A block of one colour is looked up in a table.
// 2. The covariance of each subset predicts each way's error: what lies off the best line, plus what the
//    mode's steps and endpoints lose (estimate.hpp). Partitions are considered only if one line will not do.
// 3. The likeliest way is encoded, then those others whose prediction comes near the real error. A line
//    starts on the principal axis, and is refitted to its indices by least squares (fit.hpp).
// 4. The way with the least squared RGBA error is fitted again from other starts, and packed (block.cpp).
//
// Each vector lane works on a block of its own (lanes.hpp). Between steps, blocks are regrouped by what they
// need next, which keeps the lanes full. The constants were fitted to Extreme Tux Racer's images and to
// Neverball's outside data/textures, which leaves that folder and SuperTux to measure with.
#include "processors/texture/bc7/bc7.hpp"

#include <algorithm>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "processors/texture/bc7/bc7.cpp"
#include <hwy/foreach_target.h>

#include "processors/texture/bc7/estimate.hpp"
#include "processors/texture/bc7/fit.hpp"

HWY_BEFORE_NAMESPACE();
namespace kiln::processors::texture::bc7::HWY_NAMESPACE {
namespace {

// Spare lanes repeat the last item.
template <class Item>
const Item& in_lane(std::span<const Item> items, std::size_t lane) {
    return items[std::min(lane, items.size() - 1)];
}

// Adds the candidates with this many subsets to the shortlists of the first blocks of `searches`.
template <std::size_t Channels, unsigned Subsets>
void estimate_batch(std::span<Search* const> searches, const Plan& plan) {
    std::array<const std::uint8_t*, lanes> pixels;
    for (std::size_t lane = 0; lane < lanes; ++lane) pixels[lane] = in_lane(searches, lane)->pixels;
    std::array<Plane, Channels> planes;
    load_planes(pixels, planes);

    Shortlist shortlist(plan.candidates);
    for (std::size_t rank = 0; rank < plan.candidates; ++rank) {
        std::array<std::uint32_t, lanes> keys;
        for (std::size_t lane = 0; lane < lanes; ++lane)
            keys[lane] = in_lane(searches, lane)->shortlist[rank].key;
        shortlist.keys[rank] = hn::BitCast(FloatTag(), load(keys));
    }
    if constexpr (Subsets == 1) {
        estimate_undivided<Channels>(planes.data(), plan, shortlist);
    } else {
        estimate_divided<Channels, Subsets>(planes.data(), plan, shortlist);
    }
    for (std::size_t rank = 0; rank < plan.candidates; ++rank) {
        const auto keys = unload(bits_of(shortlist.keys[rank]));
        for (std::size_t lane = 0; lane < std::min(lanes, searches.size()); ++lane)
            searches[lane]->shortlist[rank].key = keys[lane];
    }
}

// Drops the blocks that are expected to do well enough with fewer subsets.
template <std::size_t Channels, unsigned Subsets>
void estimate(std::vector<Search*>& searches, const Plan& plan) {
    if constexpr (Subsets > 1) {
        const float enough = plan.divide_above[Subsets - 2];
        std::erase_if(searches,
                      [enough](const Search* search) { return search->shortlist[0].error() <= enough; });
    }
    for (std::size_t first = 0; first < searches.size(); first += lanes)
        estimate_batch<Channels, Subsets>(std::span(searches).subspan(first), plan);
}

struct Trial {
    Search* search;
    std::uint8_t variant;
};

void rotate(std::array<Plane, 4>& planes, Words rotations) {
    for (unsigned rotation = 1; rotation < 4; ++rotation) {
        const auto swapped = hn::RebindMask(FloatTag(), rotations == words(rotation));
        Plane& plane = planes[rotated_channel(rotation)];
        for (std::size_t pixel = 0; pixel < 16; ++pixel) {
            const Floats value = plane[pixel];
            plane[pixel] = hn::IfThenElse(swapped, planes[3][pixel], value);
            planes[3][pixel] = hn::IfThenElse(swapped, value, planes[3][pixel]);
        }
    }
}

// Encodes the first blocks of `trials`, and keeps what improves on their best.
void try_batch(LayoutId id, std::span<const Trial> trials, Starts starts) {
    const Layout& layout = layouts[id];
    std::array<const std::uint8_t*, lanes> pixels;
    std::array<std::uint32_t, lanes> variants;
    for (std::size_t lane = 0; lane < lanes; ++lane) {
        pixels[lane] = in_lane(trials, lane).search->pixels;
        variants[lane] = in_lane(trials, lane).variant;
    }
    std::array<Plane, 4> planes;
    load_planes(pixels, planes);
    if (layout.rotates()) rotate(planes, load(variants));

    std::array<Fit, 3> fits;
    std::size_t lines = 0;
    const auto fit_colour = layout.colour.channels == 3 ? fit_line<3> : fit_line<4>;
    for (; lines < layout.subsets; ++lines) {
        std::array<std::uint32_t, lanes> members;
        for (std::size_t lane = 0; lane < lanes; ++lane)
            members[lane] = partition(layout.subsets, variants[lane])[lines].members;
        fits[lines] = fit_colour(planes.data(), load(members), layout.colour, starts);
    }
    if (layout.rotates()) fits[lines++] = fit_line<1>(&planes[3], words(0xffff), layout.scalar, starts);

    Floats total = all(0);
    for (std::size_t i = 0; i < lines; ++i) total += fits[i].error;
    const auto errors = unload(total);
    for (std::size_t lane = 0; lane < std::min(lanes, trials.size()); ++lane) {
        Search& search = *trials[lane].search;
        if (errors[lane] >= search.error) continue;
        search.error = errors[lane];
        search.best.layout = id;
        search.best.variant = trials[lane].variant;
        for (std::size_t i = 0; i < lines; ++i) {
            const Fit& fit = fits[i];
            search.best.lines[i] = {
                {lane_of(fit.ends[0], lane), lane_of(fit.ends[1], lane)},
                lane_of(fit.indices[0], lane) | std::uint64_t{lane_of(fit.indices[1], lane)} << 32};
        }
    }
}

// Trials that wait to share vectors with others of their layout.
class Queues {
public:
    void add(Search& search, LayoutId layout, std::uint8_t variant) {
        queues_[layout].push_back({&search, variant});
    }

    void run(Starts starts) {
        for (std::size_t id = 0; id < queues_.size(); ++id) {
            for (std::size_t first = 0; first < queues_[id].size(); first += lanes)
                try_batch(static_cast<LayoutId>(id), std::span(queues_[id]).subspan(first), starts);
            queues_[id].clear();
        }
    }

private:
    std::array<std::vector<Trial>, layouts.size()> queues_;
};

bool is_opaque(const Search& search) {
    std::uint32_t common = ~0U;
    for (std::size_t i = 0; i < 16; ++i) common &= pixel_at(search.pixels, i);
    return common >> 24 == 255;
}

void run_searches(std::span<Search> searches, const Plan& plan) {
    std::vector<Search*> opaque, translucent;
    for (Search& search : searches) (is_opaque(search) ? opaque : translucent).push_back(&search);
    estimate<3, 1>(opaque, plan);
    estimate<3, 2>(opaque, plan);
    estimate<3, 3>(opaque, plan);
    estimate<4, 1>(translucent, plan);
    estimate<4, 2>(translucent, plan);

    constexpr float least_gain = 4;
    Queues queues;
    for (Search& search : searches)
        queues.add(search, search.shortlist[0].layout(), search.shortlist[0].variant());
    queues.run({0, plan.trial_starts});

    for (Search& search : searches) {
        for (const Candidate other : std::span(search.shortlist).subspan(1, plan.candidates - 1)) {
            if (other.error() * plan.optimism + least_gain >= search.error) break;
            queues.add(search, other.layout(), other.variant());
        }
    }
    queues.run({0, plan.trial_starts});

    for (Search& search : searches)
        if (search.error > plan.polish_above) queues.add(search, search.best.layout, search.best.variant);
    queues.run({plan.trial_starts, plan.trial_starts + plan.polish_starts});
}

}  // namespace
}  // namespace kiln::processors::texture::bc7::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kiln::processors::texture::bc7 {
namespace {

constexpr std::array<Plan, 3> plans{{
    {.candidates = 2,
     .per_layout = 1,
     .all_halves = false,
     .divide_above = {60, never},
     .optimism = 1,
     .trial_starts = 1},
    {.candidates = 4,
     .per_layout = 2,
     .divide_above = {24, 250},
     .optimism = 0.8F,
     .trial_starts = 1,
     .polish_above = 40,
     .polish_starts = 3},
    {.candidates = 8,
     .per_layout = 3,
     .divide_above = {0, 40},
     .optimism = 0.3F,
     .trial_starts = 4,
     .polish_above = 0,
     .polish_starts = 4},
}};

HWY_EXPORT(run_searches);

}  // namespace

void encode(std::span<const std::uint8_t> pixels, std::span<std::uint8_t> blocks, Effort effort) {
    const Plan& plan = plans[static_cast<std::size_t>(effort)];
    // Enough blocks to fill the lanes of every layout, and few enough to stay in the cache.
    constexpr std::size_t group = 1024;
    const std::size_t count = blocks.size() / 16;
    std::vector<Search> searches;
    searches.reserve(std::min(group, count));
    for (std::size_t next = 0; next < count; searches.clear()) {
        for (; next < count && searches.size() < group; ++next) {
            const std::uint8_t* first = &pixels[64 * next];
            if (std::memcmp(first, first + 4, 60) == 0) {
                pack(solid_encoding(pixel_at(first, 0)), &blocks[16 * next]);
            } else {
                searches.push_back({first, &blocks[16 * next]});
            }
        }
        HWY_DYNAMIC_DISPATCH(run_searches)(searches, plan);
        for (const Search& search : searches) pack(search.best, search.block);
    }
}

}  // namespace kiln::processors::texture::bc7
#endif
