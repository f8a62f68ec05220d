// Streams samples to the action's output as Ogg Opus (RFC 7845). libopusenc would do this, but only
// through the shared libopus, whose output depends on the CPU: see portable.cpp.
#pragma once

#include <ogg/ogg.h>
#include <opus/opus_multistream.h>
#include "processors/sound/resampler.hpp"

#include <kiln/context.hpp>

#include <memory>
#include <span>
#include <string>
#include <vector>

namespace kiln::processors::sound {

struct StreamInfo {
    std::size_t channels = 0;
    std::int64_t frames = 0;  // At `opus_rate`
    int source_rate = 0;
    int kilobits = 0;               // A second; 0 chooses by the channels
    std::vector<std::string> tags;  // KEY=value
};

class Encoder {
public:
    Encoder(const sdk::BuildContext& context, const StreamInfo& info);
    Encoder(const Encoder&) = delete;
    Encoder& operator=(const Encoder&) = delete;
    ~Encoder() { ogg_stream_clear(&stream_); }

    // As a `Resampler` gives them, in `ogg_layout`'s order.
    void add(std::span<const float> samples);
    void finish();

private:
    // Encodes the start of `samples`; the rest only informs the encoder's choices.
    void encode_packet(std::span<const float> samples);
    void put(std::string_view packet, bool ends_page);
    bool complete() const { return encoded_ >= end_; }

    const sdk::BuildContext& context_;
    std::size_t channels_;
    std::int64_t encoded_ = 0;
    std::int64_t end_ = 0;  // The sound's length and what a decoder skips before it
    std::vector<float> waiting_;
    std::string packet_;
    std::unique_ptr<OpusMSEncoder, decltype(&opus_multistream_encoder_destroy)> opus_{
        nullptr, opus_multistream_encoder_destroy};
    ogg_stream_state stream_{};
};

}  // namespace kiln::processors::sound
