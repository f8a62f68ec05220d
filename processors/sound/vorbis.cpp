#include "processors/sound/vorbis.hpp"

#include <vorbis/codec.h>

#include <stdexcept>
#include <vector>

namespace kiln::processors::sound {
namespace {

constexpr std::int64_t header_packets = 3;

// These libraries' structures start zeroed, and may be cleared in any state.
template <class State, auto Clear>
struct Cleared : State {
    Cleared() : State{} {}
    Cleared(const Cleared&) = delete;
    Cleared& operator=(const Cleared&) = delete;
    ~Cleared() { Clear(this); }
};

void for_each_packet(InputFile& file, const std::function<void(ogg_packet&)>& visit) {
    Cleared<ogg_sync_state, ogg_sync_clear> sync;
    Cleared<ogg_stream_state, ogg_stream_clear> stream;
    bool ended = false;
    for (std::uint64_t offset = 0;;) {
        ogg_page page;
        const int found = ogg_sync_pageout(&sync, &page);
        if (found == 0) {
            const std::string_view bytes = file.read(offset, 64 * 1024);
            if (bytes.empty()) break;
            bytes.copy(ogg_sync_buffer(&sync, std::ssize(bytes)), bytes.size());
            ogg_sync_wrote(&sync, std::ssize(bytes));
            offset += bytes.size();
        }
        // Bytes between pages are harmless. A page that fails its checksum shows below, as a gap.
        if (found <= 0) continue;
        if (stream.body_data == nullptr) ogg_stream_init(&stream, ogg_page_serialno(&page));
        if ((ended && ogg_page_bos(&page) != 0) || ogg_stream_pagein(&stream, &page) != 0)
            throw std::runtime_error("the file holds several Ogg streams: export it as one");
        ended = ogg_page_eos(&page) != 0;
        ogg_packet packet;
        for (int result = 0; (result = ogg_stream_packetout(&stream, &packet)) != 0;) {
            if (result < 0)
                throw std::runtime_error("the file is damaged: an Ogg page is corrupt or missing");
            visit(packet);
        }
    }
    if (!ended) throw std::runtime_error("the file is truncated: its last Ogg page is missing");
}

void require_success(int result) {
    if (result != 0) throw std::runtime_error("the file is damaged: a Vorbis packet cannot be decoded");
}

}  // namespace

std::string check_vorbis(InputFile& file) {
    std::string comments;
    for_each_packet(file, [&](const ogg_packet& packet) {
        const std::string_view bytes(reinterpret_cast<const char*>(packet.packet),
                                     static_cast<std::size_t>(packet.bytes));
        if (packet.packetno == 0 && bytes.starts_with("OpusHead"))
            throw std::runtime_error("this is Ogg Opus already: give it a `copy` rule");
        if (packet.packetno == 0 && !bytes.starts_with("\1vorbis"))
            throw std::runtime_error("this Ogg file does not hold Vorbis audio");
        if (packet.packetno == 1 && bytes.starts_with("\3vorbis")) comments = bytes.substr(7);
    });
    return comments;
}

void decode_vorbis(InputFile& file, std::size_t block_frames,
                   const std::function<void(std::span<const float>)>& take) {
    Cleared<vorbis_info, vorbis_info_clear> info;
    Cleared<vorbis_comment, vorbis_comment_clear> comment;
    Cleared<vorbis_dsp_state, vorbis_dsp_clear> decoder;
    Cleared<vorbis_block, vorbis_block_clear> block;
    vorbis_info_init(&info);
    std::vector<float> samples;
    for_each_packet(file, [&](ogg_packet& packet) {
        if (packet.packetno < header_packets)
            return require_success(vorbis_synthesis_headerin(&info, &comment, &packet));
        if (packet.packetno == header_packets) {
            require_success(vorbis_synthesis_init(&decoder, &info));
            require_success(vorbis_block_init(&decoder, &block));
        }
        if (packet.bytes == 0) return;  // Allowed, and without effect
        require_success(vorbis_synthesis(&block, &packet));
        require_success(vorbis_synthesis_blockin(&decoder, &block));
        float** planes = nullptr;
        const int frames = vorbis_synthesis_pcmout(&decoder, &planes);
        const auto channels = static_cast<std::size_t>(info.channels);
        for (int frame = 0; frame < frames; ++frame) {
            for (const float* plane : std::span(planes, channels)) samples.push_back(plane[frame]);
        }
        vorbis_synthesis_read(&decoder, frames);
        if (samples.size() < block_frames * channels) return;
        take(samples);
        samples.clear();
    });
    if (!samples.empty()) take(samples);
}

}  // namespace kiln::processors::sound
