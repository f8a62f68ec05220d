// A million actions on 100 workers of 48 slots, with the work, both or the critical path setting the bound.
#include "tests/bench/simulation.hpp"

#include <cstdio>

int main() {
    constexpr std::uint32_t actions = 1'000'000;
    std::puts(
        "longest action | work / slots | critical path | simulated | over the bound | real time an action");
    for (const double longest : {30, 120, 1000}) {
        const auto start = std::chrono::steady_clock::now();
        const kiln::tests::Simulated result = kiln::tests::simulate({actions, 100, 48, longest});
        const std::chrono::duration<double, std::micro> real = std::chrono::steady_clock::now() - start;
        std::printf("%.0f s | %.0f s | %.0f s | %.0f s | %.1f%% | %.1f us\n", longest, result.work_over_slots,
                    result.critical_path, result.seconds, 100 * (result.seconds / result.lower_bound() - 1),
                    real.count() / actions);
    }
}
