// Drives the real scheduler through a made-up graph and farm, in simulated time.
#pragma once

#include "coordinator/execute/executor.hpp"

#include <algorithm>

namespace kiln::tests {

// An action with no graph behind it.
class BareAction final : public execute::Action {
public:
    void ask(std::vector<wire::QueryT> /*queries*/, OnAnswers on_answers) override { on_answers({}); }
    std::vector<wire::AnswerT> expected_answers() override { return {}; }
    std::vector<Content> large_inputs() override { return inputs; }
    void started(std::string_view /*worker*/) override {}

    std::vector<Content> inputs;
    std::uint32_t number = 0;
};

// Times are log-normal, with a median of 0.3 s and a sigma of 2, and cut off at the longest. Recorded times
// are off by up to a quarter. An action needs up to three earlier ones of its thousand, and the last of each
// thousand needs all the others. Messages take 10 ms each way.
struct Scenario {
    std::uint32_t actions = 0;
    unsigned workers = 0;
    unsigned slots = 0;
    double longest_seconds = 0;
};

struct Simulated {
    double seconds = 0;
    double work_over_slots = 0;
    double critical_path = 0;

    double lower_bound() const { return std::max(work_over_slots, critical_path); }
};

Simulated simulate(const Scenario& scenario);

}  // namespace kiln::tests
