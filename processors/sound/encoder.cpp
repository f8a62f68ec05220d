#include "processors/sound/encoder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <stdexcept>

namespace kiln::processors::sound {
namespace {

constexpr int serial_number = 0x6E6C694B;  // "Kiln"
constexpr std::size_t packet_frames = opus_rate / 50;
// Seeing ahead lets libopus tell speech from music before it must choose a mode.
constexpr std::size_t foresight_frames = opus_rate;
constexpr std::size_t largest_packet_per_channel = 1280;

int checked(int result) {
    if (result < 0) throw std::runtime_error(fmt::format("cannot encode Opus: {}", opus_strerror(result)));
    return result;
}

void append(std::string& bytes, std::integral auto value, int size) {
    for (int i = 0; i < size; ++i) bytes += static_cast<char>(value >> (8 * i));
}

std::string comment_header(const std::vector<std::string>& tags) {
    std::string header = "OpusTags";
    const auto append_text = [&](std::string_view text) {
        append(header, text.size(), 4);
        header += text;
    };
    append_text(opus_get_version_string());
    append(header, tags.size(), 4);
    for (const std::string& tag : tags) append_text(tag);
    return header;
}

}  // namespace

Encoder::Encoder(const sdk::BuildContext& context, const StreamInfo& info)
    : context_(context), channels_(info.channels), packet_(largest_packet_per_channel * channels_, '\0') {
    const int family = channels_ > 2 ? 1 : 0;
    int streams = 0, pairs = 0, error = 0, delay = 0;
    std::array<unsigned char, 255> mapping{};
    opus_.reset(opus_multistream_surround_encoder_create(opus_rate, static_cast<int>(channels_), family,
                                                         &streams, &pairs, mapping.data(),
                                                         OPUS_APPLICATION_AUDIO, &error));
    checked(error);
    const int kilobits = info.kilobits != 0 ? info.kilobits : 64 * streams + 32 * pairs;
    checked(opus_multistream_encoder_ctl(opus_.get(), OPUS_SET_BITRATE(kilobits * 1000)));
    checked(opus_multistream_encoder_ctl(opus_.get(), OPUS_SET_VBR_CONSTRAINT(0)));
    checked(opus_multistream_encoder_ctl(opus_.get(), OPUS_SET_COMPLEXITY(10)));
    checked(opus_multistream_encoder_ctl(opus_.get(), OPUS_SET_EXPERT_FRAME_DURATION(OPUS_FRAMESIZE_20_MS)));
    checked(opus_multistream_encoder_ctl(opus_.get(), OPUS_GET_LOOKAHEAD(&delay)));
    delay += margin_frames;
    end_ = info.frames + delay;

    std::string head = "OpusHead\1";
    append(head, channels_, 1);
    append(head, delay, 2);
    append(head, info.source_rate, 4);
    append(head, 0, 2);  // Output gain, which not every engine applies
    append(head, family, 1);
    if (family != 0) {
        append(head, streams, 1);
        append(head, pairs, 1);
        head.append(mapping.begin(), mapping.begin() + channels_);
    }
    ogg_stream_init(&stream_, serial_number);
    put(head, true);
    put(comment_header(info.tags), true);
}

void Encoder::add(std::span<const float> samples) {
    waiting_.insert(waiting_.end(), samples.begin(), samples.end());
    const std::size_t window = foresight_frames * channels_;
    if (waiting_.size() < 2 * window) return;
    std::span<const float> rest = waiting_;
    for (; rest.size() >= window; rest = rest.subspan(packet_frames * channels_))
        encode_packet(rest.first(window));
    waiting_.erase(waiting_.begin(), waiting_.end() - std::ssize(rest));
}

void Encoder::finish() {
    const std::size_t packets =
        (static_cast<std::size_t>(end_ - encoded_) + packet_frames - 1) / packet_frames;
    waiting_.resize(packets * packet_frames * channels_);
    for (std::span<const float> rest = waiting_; !rest.empty();
         rest = rest.subspan(packet_frames * channels_))
        encode_packet(rest.first(std::min(rest.size(), foresight_frames * channels_)));
}

void Encoder::encode_packet(std::span<const float> samples) {
    const int size = checked(opus_multistream_encode_float(
        opus_.get(), samples.data(), static_cast<int>(samples.size() / channels_),
        reinterpret_cast<unsigned char*>(packet_.data()), static_cast<int>(packet_.size())));
    encoded_ += packet_frames;
    // A page a second is cheap, and bounds what a seek must decode.
    put({packet_.data(), static_cast<std::size_t>(size)}, complete() || encoded_ % opus_rate == 0);
}

void Encoder::put(std::string_view packet, bool ends_page) {
    ogg_iovec_t bytes{const_cast<char*>(packet.data()), packet.size()};
    // The last position stops short of its packet's end, which gives the sound its exact length.
    if (ogg_stream_iovecin(&stream_, &bytes, 1, complete() ? 1 : 0, std::min(encoded_, end_)) != 0)
        throw std::bad_alloc();
    constexpr int largest_page = 255 * 255;
    for (ogg_page page; ends_page && ogg_stream_flush_fill(&stream_, &page, largest_page) != 0;) {
        context_.write(context_.output(),
                       std::as_bytes(std::span(page.header, page.header + page.header_len)));
        context_.write(context_.output(), std::as_bytes(std::span(page.body, page.body + page.body_len)));
    }
}

}  // namespace kiln::processors::sound
