// Measures a sound's integrated loudness and true peak, as ITU-R BS.1770 defines them.
#pragma once

#include "processors/sound/mixer.hpp"

#include <ebur128.h>

#include <memory>
#include <optional>
#include <span>

namespace kiln::processors::sound {

// Results are rounded to a hundredth of a decibel, far above the last-bit differences between
// machines in libebur128's filter coefficients.
class LoudnessMeter {
public:
    // The true peak takes longer to find than the loudness.
    LoudnessMeter(const Layout& layout, int rate, bool with_peak);

    void add(std::span<const float> samples);

    // In LUFS; nothing for silence. Call it once, after the last samples.
    std::optional<double> finish();
    // In dBTP. Needs `with_peak`.
    double true_peak() const;

private:
    struct Destroy {
        void operator()(ebur128_state* state) const { ebur128_destroy(&state); }
    };

    std::unique_ptr<ebur128_state, Destroy> state_;
    std::size_t frames_ = 0;
};

}  // namespace kiln::processors::sound
