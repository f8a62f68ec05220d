#include "processors/sound/source.hpp"

#include "processors/sound/vorbis.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <cstdio>
#include <stdexcept>

namespace kiln::processors::sound {
namespace {

constexpr int lowest_rate = 4000, highest_rate = 384000;
constexpr sf_count_t block_frames = 8192;
// Floating-point files may pass full scale, but by 40 dB only if they are damaged.
constexpr float largest_sample = 100;

Speaker speaker_of(int position) {
    switch (position) {
        case SF_CHANNEL_MAP_LEFT: return Speaker::left;
        case SF_CHANNEL_MAP_RIGHT: return Speaker::right;
        case SF_CHANNEL_MAP_CENTER: return Speaker::centre;
        case SF_CHANNEL_MAP_LFE: return Speaker::bass;
        case SF_CHANNEL_MAP_SIDE_LEFT: return Speaker::surround_left;
        case SF_CHANNEL_MAP_SIDE_RIGHT: return Speaker::surround_right;
        case SF_CHANNEL_MAP_REAR_LEFT: return Speaker::back_left;
        case SF_CHANNEL_MAP_REAR_RIGHT: return Speaker::back_right;
        case SF_CHANNEL_MAP_REAR_CENTER: return Speaker::back_centre;
        default:
            throw std::runtime_error("a channel is for a speaker that Opus lacks: export as 7.1 or less");
    }
}

// Negative unless the text is a count.
std::int64_t count_in(const std::string& text) {
    std::int64_t count = -1;
    const char* end = text.data() + text.size();
    const bool whole = std::from_chars(text.data(), end, count).ptr == end;
    return whole && count < std::int64_t{1} << 48 ? count : -1;
}

}  // namespace

Source::Source(const sdk::Reader& context)
    : context_(context), file_(context), tags_(inspect_container(file_)) {
    open();
    // Its decoder picks vector code at run time.
    if ((info_.format & SF_FORMAT_SUBMASK) == SF_FORMAT_MPEG_LAYER_III)
        context.fail("this WAV file holds MP3 data: export it as PCM");
    if (rate() < lowest_rate || rate() > highest_rate)
        context.fail(
            fmt::format("the rate is {} Hz, but must be {} to {}", rate(), lowest_rate, highest_rate));
    if (info_.channels > most_channels)
        context.fail(
            fmt::format("the file has {} channels, but the limit is {}", info_.channels, most_channels));
}

void Source::open() {
    static SF_VIRTUAL_IO io{
        .get_filelen =
            [](void* self) { return static_cast<sf_count_t>(static_cast<Source*>(self)->file_.size()); },
        .seek =
            [](sf_count_t offset, int whence, void* self) {
                Source& source = *static_cast<Source*>(self);
                if (whence == SEEK_CUR) offset += source.position_;
                if (whence == SEEK_END) offset += static_cast<sf_count_t>(source.file_.size());
                return source.position_ = offset;
            },
        .read = [](void* bytes, sf_count_t count,
                   void* self) { return static_cast<Source*>(self)->read(bytes, count); },
        .write = nullptr,
        .tell = [](void* self) { return static_cast<Source*>(self)->position_; }};
    position_ = 0;
    info_ = {};
    decoder_.reset(sf_open_virtual(&io, SFM_READ, &info_, this));
    check();
}

sf_count_t Source::read(void* bytes, sf_count_t count) noexcept {
    try {
        const std::string_view found =
            file_.read(static_cast<std::uint64_t>(position_), static_cast<std::uint64_t>(count));
        found.copy(static_cast<char*>(bytes), found.size());
        position_ += std::ssize(found);
        return std::ssize(found);
    } catch (...) {
        failure_ = std::current_exception();
        return 0;
    }
}

void Source::check() const {
    if (failure_) std::rethrow_exception(failure_);
    if (!decoder_ || sf_error(decoder_.get()) != SF_ERR_NO_ERROR)
        context_.fail(fmt::format("the file is truncated or damaged: {}", sf_strerror(decoder_.get())));
}

Layout Source::layout() const {
    const auto count = static_cast<std::size_t>(info_.channels);
    if (count <= 2 || is(SF_FORMAT_OGG)) return ogg_layout(count);
    std::vector<int> positions(count);
    const auto bytes = static_cast<int>(count * sizeof(int));
    if (sf_command(decoder_.get(), SFC_GET_CHANNEL_MAP_INFO, positions.data(), bytes) == SF_FALSE)
        return wav_layout(count);
    Layout speakers;
    for (const int position : positions) speakers.push_back(speaker_of(position));
    return speakers;
}

std::optional<Loop> Source::loop(std::int64_t frames) const {
    Loop loop{0, frames};
    SF_INSTRUMENT instrument{};
    if (sf_command(decoder_.get(), SFC_GET_INSTRUMENT, &instrument, sizeof instrument) == SF_TRUE &&
        instrument.loop_count > 0) {
        loop = {instrument.loops[0].start, instrument.loops[0].end};
    } else if (tags_.contains("LOOPSTART")) {
        loop.start = count_in(tags_.at("LOOPSTART"));
        if (tags_.contains("LOOPEND")) loop.end = count_in(tags_.at("LOOPEND"));
        if (tags_.contains("LOOPLENGTH")) loop.end = loop.start + count_in(tags_.at("LOOPLENGTH"));
    } else {
        return std::nullopt;
    }
    // Editors disagree on whether the end is inclusive, so it is often one too far.
    if (loop.end == frames + 1) loop.end = frames;
    if (loop.start >= 0 && loop.start < loop.end && loop.end <= frames) return loop;
    context_.warn(
        fmt::format("the loop is left out: its points must be sample numbers from 0 to {}", frames));
    return std::nullopt;
}

std::int64_t Source::decode(const std::function<void(std::span<const float>)>& take) {
    std::int64_t frames = 0;
    const auto deliver = [&](std::span<const float> samples) {
        if (!std::ranges::all_of(samples, [](float sample) { return std::abs(sample) <= largest_sample; }))
            context_.fail("the file is damaged: a sample is not a number, or is far beyond full scale");
        take(samples);
        frames += std::ssize(samples) / info_.channels;
    };
    if (is(SF_FORMAT_OGG)) {
        decode_vorbis(file_, block_frames, deliver);
    } else {
        open();  // Some codecs cannot seek back to the start.
        std::vector<float> block(static_cast<std::size_t>(block_frames * info_.channels));
        for (sf_count_t count = 1; count > 0;) {
            count = sf_readf_float(decoder_.get(), block.data(), block_frames);
            check();
            if (count > 0) deliver({block.data(), static_cast<std::size_t>(count * info_.channels)});
        }
    }
    if (is(SF_FORMAT_FLAC) && info_.frames != SF_COUNT_MAX && frames < info_.frames)
        context_.fail(
            fmt::format("the file is truncated: it has {} of its {} samples", frames, info_.frames));
    if (frames == 0) context_.fail("the file holds no samples");
    return frames;
}

}  // namespace kiln::processors::sound
