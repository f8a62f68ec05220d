// JPEG. stb invents whatever a scan lacks, so the markers are checked first and its reading is watched.
#include "processors/texture/byte_reader.hpp"
#include "processors/texture/decode.hpp"
#include "processors/texture/stb.hpp"

#include <algorithm>

namespace kiln::processors::texture {
namespace {

enum Marker : std::uint8_t {
    baseline_frame = 0xC0,
    progressive_frame = 0xC2,
    huffman_tables = 0xC4,
    last_frame_type = 0xCF,
    first_restart = 0xD0,
    last_restart = 0xD7,
    end_of_image = 0xD9,
    start_of_scan = 0xDA,
    quantisation_tables = 0xDB,
    prefix = 0xFF,
};

void check_frame(ByteReader frame, std::uint8_t marker) {
    constexpr std::string_view remedy = "save it as an ordinary 8-bit RGB JPEG";
    if (marker > progressive_frame) frame.unsupported("lossless or arithmetic-coded", remedy);
    if (frame.byte() != 8) frame.unsupported("12-bit", remedy);
    const std::uint32_t height = frame.big16();
    checked_size(frame.big16(), height);
    if (frame.byte() == 4) frame.unsupported("CMYK", remedy);
}

// stb would write past its tables.
void check_huffman_tables(ByteReader tables) {
    while (!tables.rest().empty()) {
        tables.take(1);
        std::size_t codes = 0;
        for (int length = 1; length <= 16; ++length) codes += tables.byte();
        if (codes > 256 || codes > tables.rest().size()) tables.corrupt("bad Huffman table");
        tables.take(codes);
    }
}

void skip_scan_data(ByteReader& file) {
    for (;;) {
        file.take(file.rest().find(static_cast<char>(prefix)));
        ByteReader ahead = file;
        std::uint8_t next = prefix;
        while (next == prefix) next = ahead.byte();
        if (next != 0 && (next < first_restart || next > last_restart)) return;
        file = ahead;
    }
}

// Checks the markers, and returns the file cut after the data of each scan.
std::vector<std::string_view> split_after_scans(ByteReader file) {
    std::vector<std::string_view> pieces;
    std::string_view uncut = file.rest();
    bool has_huffman = false;
    bool has_quantisation = false;
    file.take(2);
    for (;;) {
        file.take(file.rest().find(static_cast<char>(prefix)));
        std::uint8_t marker = prefix;
        while (marker == prefix) marker = file.byte();
        if (marker == end_of_image) break;

        const std::uint32_t length = file.big16();
        if (length < 2) file.corrupt("bad segment length");
        const ByteReader segment = file.section(length - 2);
        if (marker == huffman_tables) {
            check_huffman_tables(segment);
            has_huffman = true;
        } else if (marker == quantisation_tables) {
            has_quantisation = true;
        } else if (marker >= baseline_frame && marker <= last_frame_type) {
            check_frame(segment, marker);
        } else if (marker == start_of_scan) {
            if (!has_huffman || !has_quantisation) file.corrupt("its coding tables are missing");
            skip_scan_data(file);
            pieces.push_back(uncut.substr(0, uncut.size() - file.rest().size()));
            uncut = file.rest();
        }
    }
    if (pieces.empty()) file.corrupt("it holds no picture");
    pieces.push_back(uncut);
    return pieces;
}

// Notices a scan that ends before its last block.
// 1. Each scan is followed by four zeros, which is as far as stb reads ahead.
// 2. Once it has all its blocks, stb seeks the next marker, and asks `at_end` before each byte.
// 3. So if it reads past the zeros without having asked, it is still decoding blocks.
class ScanWatcher final : public StbSource {
public:
    explicit ScanWatcher(std::span<const std::string_view> pieces) {
        for (const std::string_view piece : pieces) {
            if (!parts_.empty()) parts_.emplace_back("\0\0\0\0", 4);
            parts_.push_back(piece);
        }
    }

    bool ran_dry() const { return ran_dry_; }

    std::size_t read(std::span<char> buffer) override {
        if (parts_[part_].empty() && part_ + 1 < parts_.size()) {
            const bool leaving_zeros = part_++ % 2 == 1;
            ran_dry_ = ran_dry_ || (leaving_zeros && !seeking_marker_);
        }
        // A run of one bits is no Huffman code, so this stops stb at once.
        if (ran_dry_) return std::string_view("\xFF\0", 2).copy(buffer.data(), 2);
        seeking_marker_ = false;
        const std::size_t count = parts_[part_].copy(buffer.data(), buffer.size());
        parts_[part_].remove_prefix(count);
        return count;
    }
    void skip(std::size_t count) override {
        parts_[part_].remove_prefix(std::min(count, parts_[part_].size()));
    }
    bool at_end() override {
        seeking_marker_ = true;
        return ran_dry_ || parts_.back().empty();
    }

private:
    std::vector<std::string_view> parts_;
    std::size_t part_ = 0;
    bool seeking_marker_ = false;
    bool ran_dry_ = false;
};

}  // namespace

Image decode_jpeg(std::string_view bytes) {
    const ByteReader file(bytes, "JPEG");
    ScanWatcher source(split_after_scans(file));
    std::optional<Image> image = stb_decode(source);
    if (source.ran_dry()) file.corrupt("its data ends before the picture is complete");
    if (!image) file.corrupt(stb_failure());
    return std::move(*image);
}

}  // namespace kiln::processors::texture
