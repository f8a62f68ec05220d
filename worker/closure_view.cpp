#include "worker/closure_view.hpp"

#include <kiln/context.hpp>

namespace kiln::worker {

using sdk::detail::to_c;

const kiln_text* TextLists::keep(const std::vector<std::string>& strings) {
    if (strings.empty()) return nullptr;
    std::vector<kiln_text>& texts = lists_.emplace_front();
    for (const std::string& string : strings) texts.push_back(to_c(string));
    return texts.data();
}

ClosureView::ClosureView(const wire::JobT& job) {
    if (!job.closure) return;
    const wire::ClosureT& closure = *job.closure;
    for (const wire::MemberT& member : closure.members) {
        kiln_member& added = members_.emplace_back(kiln_member{.name = to_c(member.name),
                                                               .source = to_c(wire::source_of(member)),
                                                               .size = member.size,
                                                               .references = texts_.keep(member.references),
                                                               .reference_count = member.references.size()});
        std::ranges::copy(member.digest.bytes(), added.sha256);
    }
    closure_ = {members_.data(),
                members_.size(),
                texts_.keep(closure.roots),
                closure.roots.size(),
                texts_.keep(closure.bases),
                closure.bases.size(),
                texts_.keep(closure.other_packs),
                closure.other_packs.size(),
                texts_.keep(closure.bindings),
                closure.bindings.size()};
}

}  // namespace kiln::worker
