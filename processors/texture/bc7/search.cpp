#include "processors/texture/bc7/search.hpp"

#include "processors/texture/bc7/partitions.hpp"

#include <vector>

namespace kiln::processors::texture::bc7 {
namespace {

// Always goes on to the nearest partition, whose subsets may be taken in any order.
std::vector<Stop> plan_tour(unsigned subsets, std::uint64_t unvisited) {
    std::vector<Stop> stops;
    for (Stop here; unvisited != 0; unvisited &= ~(std::uint64_t{1} << here.partition)) {
        Stop nearest;
        int shortest = std::numeric_limits<int>::max();
        for (std::uint64_t rest = unvisited; rest != 0; rest &= rest - 1) {
            Stop stop{.partition = static_cast<std::uint8_t>(std::countr_zero(rest))};
            for (unsigned first = 0; first < subsets; ++first) {
                for (unsigned stride = 1; stride < subsets; ++stride) {
                    for (unsigned i = 0; i + 1 < subsets; ++i) {
                        stop.members[i] =
                            partition(subsets, stop.partition)[(first + i * stride) % subsets].members;
                        stop.changes[i] = stop.members[i] ^ here.members[i];
                    }
                    const int distance = std::popcount(stop.changes[0]) + std::popcount(stop.changes[1]);
                    if (distance >= shortest) continue;
                    shortest = distance;
                    nearest = stop;
                }
            }
        }
        here = stops.emplace_back(nearest);
    }
    return stops;
}

}  // namespace

std::span<const Stop> tour(unsigned subsets, bool all_halves) {
    constexpr std::uint64_t every = ~std::uint64_t{0};
    constexpr std::uint64_t most_useful = 0x78efc7;
    static const std::array tours{plan_tour(2, most_useful), plan_tour(2, every), plan_tour(3, every)};
    return tours[subsets == 3 ? 2 : all_halves ? 1 : 0];
}

}  // namespace kiln::processors::texture::bc7
