// The `sound` processor: WAV, FLAC or Ogg Vorbis to Ogg Opus. See docs/processors/sound.md.
#include "processors/sound/encoder.hpp"
#include "processors/sound/loudness.hpp"
#include "processors/sound/mixer.hpp"
#include "processors/sound/resampler.hpp"
#include "processors/sound/source.hpp"

#include <fmt/core.h>
#include <kiln/processor.hpp>

#include <cmath>

namespace kiln::processors::sound {
namespace {

constexpr int lowest_bitrate = 6;
// R128_TRACK_GAIN is the gain that reaches this loudness, in 256ths of a decibel.
constexpr double reference_loudness = -23;

struct Sound {
    static constexpr std::string_view name = "sound";
    static constexpr unsigned version = 1;
    // libsndfile keeps errors in globals, and has crashed on damaged files.
    static constexpr bool isolate = true;

    int bitrate = 0;
    std::string channels = "source";
    double loudness = 0;
    double peak_limit = -1;

    void settings(sdk::Settings& settings) {
        settings.add("bitrate", bitrate, "In kbit/s for all channels; 0 gives 64 for mono and 96 for stereo")
            .between(0, 2048);
        settings.add("channels", channels, "Mixes down a source that has more")
            .one_of({"source", "stereo", "mono"});
        settings
            .add("loudness", loudness, "The loudness to normalise to, in LUFS; 0 keeps the source's level")
            .between(-60, 0);
        settings.add("peak_limit", peak_limit, "The true peak that normalising may not pass, in dBTP")
            .between(-20, 0);
    }

    // In decibels.
    double normalising_gain(const sdk::Context& context, double measured, double peak) const {
        const double wanted = loudness - measured, room = peak_limit - peak;
        if (room < wanted) {
            context.note(fmt::format("normalised to {:.1f} LUFS: at {} its peak would pass {} dBTP",
                                     measured + room, loudness, peak_limit));
        }
        return std::min(wanted, room);
    }

    void build(sdk::BuildContext& context) const {
        if (bitrate != 0 && bitrate < lowest_bitrate)
            context.fail(fmt::format("'bitrate' must be at least {} kbit/s", lowest_bitrate));
        Source source(context);
        Mixer mixer(source.layout(), channels == "mono" ? 1 : channels == "stereo" ? 2 : most_channels);

        // The tags precede the audio and depend on all of it. Decoding twice keeps memory flat.
        const bool normalise = loudness != 0;
        LoudnessMeter meter(mixer.layout(), source.rate(), normalise);
        const std::int64_t frames =
            source.decode([&](std::span<const float> samples) { meter.add(mixer.mix(samples, 1)); });

        const auto resampled = [&](std::int64_t count) {
            return (count * opus_rate + source.rate() / 2) / source.rate();
        };
        StreamInfo info{mixer.layout().size(), std::max<std::int64_t>(resampled(frames), 1), source.rate(),
                        bitrate};
        double gain = 0;
        if (const std::optional<double> measured = meter.finish()) {
            if (normalise) gain = normalising_gain(context, *measured, meter.true_peak());
            const double result = *measured + gain;
            info.tags.push_back(fmt::format("LOUDNESS={:.2f}", result));
            info.tags.push_back(
                fmt::format("R128_TRACK_GAIN={}", std::lround((reference_loudness - result) * 256)));
        }
        if (const std::optional<Loop> loop = source.loop(frames)) {
            info.tags.push_back(fmt::format("LOOPSTART={}", resampled(loop->start)));
            info.tags.push_back(fmt::format("LOOPLENGTH={}", resampled(loop->end) - resampled(loop->start)));
        }

        Encoder encoder(context, info);
        Resampler resampler(source.rate(), info.channels,
                            [&](std::span<const float> samples) { encoder.add(samples); });
        const auto factor = static_cast<float>(std::pow(10, gain / 20));
        source.decode([&](std::span<const float> samples) { resampler.add(mixer.mix(samples, factor)); });
        resampler.finish();
        encoder.finish();
    }
};

}  // namespace
}  // namespace kiln::processors::sound

KILN_PLUGIN(kiln::processors::sound::Sound)
