// The `copy` processor: the output is the input, executable bit included.
#include <kiln/processor.hpp>

#include <memory>

namespace {

struct Copy {
    static constexpr std::string_view name = "copy";
    static constexpr unsigned version = 1;

    void build(kiln::sdk::BuildContext& context) const {
        const kiln::sdk::FileInfo info = context.info(context.input());
        const std::size_t capacity = std::min<std::uint64_t>(info.size, 1 << 20);
        const auto buffer = std::make_unique_for_overwrite<std::byte[]>(capacity);
        std::uint64_t offset = 0;
        do {
            const std::span piece(buffer.get(), std::min<std::uint64_t>(capacity, info.size - offset));
            context.read_at(context.input(), offset, piece);
            context.write(context.output(), piece);
            offset += piece.size();
        } while (offset < info.size);
        if (info.executable) context.make_executable(context.output());
    }
};

}  // namespace

KILN_PLUGIN(Copy)
