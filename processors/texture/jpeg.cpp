// JPEG, by libjpeg-turbo, whose accurate integer transform gives the same pixels on every instruction set.
#include "processors/texture/byte_reader.hpp"
#include "processors/texture/decode.hpp"

#include <cstdio>  // jpeglib.h needs it first.

#include <jerror.h>
#include <jpeglib.h>

namespace kiln::processors::texture {
namespace {

constexpr ByteReader file("", "JPEG");
constexpr std::string_view remedy = "save it as an ordinary 8-bit RGB JPEG";

// The exception passes through libjpeg, which keeps all that it allocates in the decoder.
[[noreturn]] void fail(j_common_ptr decoder) {
    const int code = decoder->err->msg_code;
    if (code == JWRN_JPEG_EOF) file.truncated();
    if (code == JWRN_HIT_MARKER) file.corrupt("its data ends before the picture is complete");
    if (code == JERR_BAD_PRECISION) file.unsupported("12-bit", remedy);
    if (code == JERR_SOF_UNSUPPORTED) file.unsupported("lossless or hierarchical", remedy);
    std::array<char, JMSG_LENGTH_MAX> message{};
    decoder->err->format_message(decoder, message.data());
    file.corrupt(message.data());
}

// After most of its warnings, libjpeg would invent pixels. These few are about careless headers.
void on_message(j_common_ptr decoder, int level) {
    const int code = decoder->err->msg_code;
    const bool harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR ||
                          code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL;
    if (level < 0 && !harmless) fail(decoder);
}

// A scan of a few bytes can cost a pass over the whole picture. Encoders write about ten.
void limit_scans(j_common_ptr decoder) {
    if (reinterpret_cast<j_decompress_ptr>(decoder)->input_scan_number > 100)
        file.corrupt("it has over 100 scans");
}

}  // namespace

Image decode_jpeg(std::string_view bytes) {
    jpeg_error_mgr errors{};
    jpeg_progress_mgr progress{.progress_monitor = limit_scans};
    jpeg_decompress_struct decoder{.err = jpeg_std_error(&errors)};
    errors.error_exit = fail;
    errors.emit_message = on_message;
    jpeg_create_decompress(&decoder);
    const std::unique_ptr<jpeg_decompress_struct, void (*)(j_decompress_ptr)> owner(&decoder,
                                                                                    jpeg_destroy_decompress);
    decoder.progress = &progress;
    jpeg_mem_src(&decoder, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    jpeg_read_header(&decoder, TRUE);
    if (decoder.num_components == 4) file.unsupported("CMYK", remedy);
    // An arithmetic-coded scan that ends early cannot be told from a whole one.
    if (decoder.arith_code != FALSE) file.unsupported("arithmetic-coded", remedy);

    Image image(checked_size(decoder.image_width, decoder.image_height));
    decoder.out_color_space = JCS_EXT_RGBA;
    decoder.dct_method = JDCT_ISLOW;
    jpeg_start_decompress(&decoder);
    while (decoder.output_scanline < image.size.height) {
        auto* row = reinterpret_cast<JSAMPROW>(image.row(decoder.output_scanline).data());
        jpeg_read_scanlines(&decoder, &row, 1);
    }
    jpeg_finish_decompress(&decoder);
    return image;
}

}  // namespace kiln::processors::texture
