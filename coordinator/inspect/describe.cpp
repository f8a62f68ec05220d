#include "coordinator/inspect/describe.hpp"

#include "common/error.hpp"

namespace kiln::inspect {

std::string describe(std::string_view bytes, const DescribeOptions& options) {
    if (runtime::PackReader::is_pack(bytes))
        return describe_pack(runtime::PackReader(bytes), options.is_json);
    for (const auto describe_kind : {describe_texture, describe_shader, describe_sound}) {
        const std::optional<std::string> text = describe_kind(bytes);
        if (text && options.is_json)
            throw Error("--json is for packs and FlatBuffers; this is a {}",
                        text->substr(0, text->find('\n')));
        if (text) return *text;
    }
    if (const std::optional<std::string> text = describe_flatbuffer(bytes, options)) return *text;
    throw Error(
        "not a kind of file that Kiln knows; for cooked settings or another FlatBuffer, give its schema with "
        "--schema");
}

}  // namespace kiln::inspect
