#include "coordinator/inspect/describe.hpp"

#include "common/error.hpp"
#include "common/text.hpp"

#include <algorithm>

namespace kiln::inspect {
namespace {

std::optional<std::string> describe_text(std::string_view bytes) {
    std::string start(bytes.substr(0, 4096));
    std::erase(start, '\r');
    // The cut may fall inside a character.
    const std::size_t judged =
        start.size() - (bytes.size() > 4096 ? std::min<std::size_t>(start.size(), 3) : 0);
    if (printable(start).compare(0, judged, start, 0, judged) != 0) return std::nullopt;
    return fmt::format("text\n  lines: {}\n",
                       std::ranges::count(bytes, '\n') + (bytes.ends_with('\n') ? 0 : 1));
}

}  // namespace

std::string describe(std::string_view bytes, const DescribeOptions& options) {
    if (bytes.empty()) throw Error("it is empty");
    if (runtime::PackReader::is_pack(bytes))
        return describe_pack(runtime::PackReader(bytes), options.is_json);
    if (const std::optional<std::string> text = describe_flatbuffer(bytes, options)) return *text;
    for (const auto describe_kind : {describe_texture, describe_shader, describe_sound, describe_text}) {
        const std::optional<std::string> text = describe_kind(bytes);
        if (text && options.is_json)
            throw Error("--json is for packs and FlatBuffers, not for this {}",
                        text->substr(0, text->find('\n')));
        if (text) return *text;
    }
    throw Error(
        "not a kind of file that Kiln knows; for cooked settings or another FlatBuffer, give its schema with "
        "--schema");
}

}  // namespace kiln::inspect
