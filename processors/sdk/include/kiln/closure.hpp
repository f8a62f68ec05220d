// The closure of a rule with `closure` or `pack = true`: all that its roots reach over runtime dependencies.
#pragma once

#include <kiln/context.hpp>

#include <string>
#include <vector>

namespace kiln::sdk {

struct Member {
    std::string_view name;
    // The name to read. It differs from `name` if a placeholder stands in for a failed asset.
    std::string_view source;
    std::uint64_t size = 0;
    std::span<const std::uint8_t, 32> sha256;
    // Its runtime dependencies, with placeholders such as {lang} bound.
    std::vector<std::string> references;
};

// Each list is sorted. All members are built before any callback runs.
struct Closure {
    explicit Closure(const Context& context) {
        const kiln_closure& raw = context.raw_closure();
        for (const kiln_member& member : std::span(raw.members, raw.member_count)) {
            members.push_back({detail::from_c(member.name), detail::from_c(member.source), member.size,
                               member.sha256, detail::from_c(member.references, member.reference_count)});
        }
        roots = detail::from_c(raw.roots, raw.root_count);
        bases = detail::from_c(raw.bases, raw.base_count);
        other_packs = detail::from_c(raw.other_packs, raw.other_pack_count);
        bindings = detail::from_c(raw.bindings, raw.binding_count);
    }

    std::vector<Member> members;
    std::vector<std::string> roots;
    std::vector<std::string> bases;        // From `without`: their members are left out
    std::vector<std::string> other_packs;  // That members refer to
    std::vector<std::string> bindings;     // "lang=fr" for each value that a reference took
};

}  // namespace kiln::sdk
