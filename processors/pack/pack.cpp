// The `pack` processor: the runtime closure of its roots, in one file. See docs/processors/pack.md.
#include "processors/pack/payload.hpp"
#include "vfs/runtime/pack_generated.h"

#include <fmt/format.h>
#include <kiln/extension.hpp>
#include <kiln/processor.hpp>

#include <bit>
#include <numeric>
#include <unordered_map>

namespace kiln::processors::pack {
namespace {

namespace format = kiln::pack;

constexpr double mebibyte = 1 << 20;

flatbuffers::DetachedBuffer make_index(const sdk::Closure& closure, std::span<const Placement> placements,
                                       std::uint32_t alignment) {
    flatbuffers::FlatBufferBuilder builder;
    // The builder's own CreateSharedString keeps a tree, which is slow for many names.
    std::unordered_map<std::string_view, flatbuffers::Offset<flatbuffers::String>> written(placements.size());
    const auto shared = [&](std::string_view text) {
        auto& offset = written[text];
        if (offset.IsNull()) offset = builder.CreateString(text);
        return offset;
    };
    const auto names = [&](const std::vector<std::string>& texts) {
        std::vector<flatbuffers::Offset<flatbuffers::String>> offsets;
        offsets.reserve(texts.size());
        for (const std::string& text : texts) offsets.push_back(shared(text));
        return offsets.empty() ? decltype(builder.CreateVector(offsets))() : builder.CreateVector(offsets);
    };
    // Each is made in a statement of its own: the order of a call's arguments would be the compiler's choice.
    std::vector<flatbuffers::Offset<format::Entry>> entries;
    for (std::size_t i = 0; i < placements.size(); ++i) {
        const sdk::Member& member = closure.members[i];
        const Placement& placement = placements[i];
        const auto name = shared(member.name);
        const auto frames = placement.frames.empty() ? 0 : builder.CreateVector(placement.frames);
        const auto digest = builder.CreateVector(member.sha256.data(), member.sha256.size());
        const auto references = names(member.references);
        const auto stand_in = member.source == member.name ? 0 : shared(member.source);
        entries.push_back(format::CreateEntry(builder, name, placement.offset, member.size, frames, digest,
                                              references, stand_in));
    }
    const auto entry_list = builder.CreateVector(entries);
    const auto roots = names(closure.roots);
    const auto bases = names(closure.bases);
    const auto other_packs = names(closure.other_packs);
    const auto bindings = names(closure.bindings);
    format::FinishIndexBuffer(builder, format::CreateIndex(builder, alignment, frame_size, entry_list, roots,
                                                           bases, other_packs, bindings));
    return builder.Release();
}

std::string describe_largest(const sdk::Closure& closure, std::span<const Placement> placements) {
    constexpr std::size_t most_shown = 5;
    std::vector<std::size_t> order(placements.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t i) { return std::pair(~placements[i].stored_size, i); });
    std::vector<std::string> largest;
    for (const std::size_t i : std::span(order).first(std::min(order.size(), most_shown))) {
        largest.push_back(fmt::format("'{}' ({:.3g} MiB)", closure.members[i].name,
                                      static_cast<double>(placements[i].stored_size) / mebibyte));
    }
    return fmt::format("{}", fmt::join(largest, ", "));
}

struct Pack {
    static constexpr std::string_view name = "pack";
    static constexpr unsigned version = 1;

    int level = 3;
    std::uint32_t alignment = 16;
    std::vector<std::string> uncompressed;
    double budget = 0;

    void settings(sdk::Settings& settings) {
        settings.add("level", level, "zstd's level; 0 stores every entry as it is").between(0, 19);
        settings.add("alignment", alignment, "Each entry starts at a multiple of this power of two")
            .between(1, 1 << 20);
        settings.add("uncompressed", uncompressed, "Extensions of entries that must stay mappable");
        settings.add("budget", budget, "MiB past which the pack fails; 0 for no limit").between(0, 1e9);
    }

    void build(sdk::BuildContext& context) const {
        const sdk::Location self{context.output()};
        if (!std::has_single_bit(alignment)) context.fail("setting 'alignment' must be a power of two", self);
        const sdk::Closure closure(context);
        if (closure.roots.empty() && closure.other_packs.empty())
            context.warn("the pack is empty: its rule's `input`, `needs` and `closure` name nothing", self);
        for (const sdk::Member& member : closure.members) {
            if (member.source != member.name)
                context.warn(fmt::format("'{}' stands in for '{}'", member.source, member.name), self);
        }

        Output output(context);
        const format::Signature signature(static_cast<std::uint32_t>(format::Constant::Magic),
                                          static_cast<std::uint32_t>(format::Constant::Version));
        output.write(std::as_bytes(std::span(&signature, 1)));
        const std::vector<Placement> placements = write_payload(
            context, output, closure.members,
            {alignment, level, [this](std::string_view entry) { return stays_mappable(entry); }});
        output.align(8);
        const flatbuffers::DetachedBuffer index = make_index(closure, placements, alignment);
        const format::Footer footer(output.size(), index.size(), signature);
        output.write(std::as_bytes(std::span(index.data(), index.size())));
        output.write(std::as_bytes(std::span(&footer, 1)));
        output.flush();

        if (const double size = static_cast<double>(output.size()) / mebibyte; budget > 0 && size > budget) {
            context.fail(
                fmt::format("the pack takes {:.6g} MiB, past its budget of {}; the largest entries are {}",
                            size, budget, describe_largest(closure, placements)),
                self);
        }
        for (const auto* packs : {&closure.bases, &closure.other_packs}) {
            for (const std::string& other : *packs) context.runtime_dependency(other);
        }
    }

    bool stays_mappable(std::string_view entry) const {
        return std::ranges::any_of(uncompressed, [&](const std::string& extension) {
            return sdk::extension_of(sdk::add_extension("", extension)) == sdk::extension_of(entry);
        });
    }
};

}  // namespace
}  // namespace kiln::processors::pack

KILN_PLUGIN(kiln::processors::pack::Pack)
