#include "coordinator/build/sweep.hpp"

#include "common/name.hpp"

#include <algorithm>

namespace kiln::build {
namespace {

using PathFilter = std::function<bool(std::string_view)>;

class Sweep {
public:
    Sweep(Pass& pass, bool intermediate) : pass_(pass), nodes_(pass.nodes), intermediate_(intermediate) {}

    bool is_needed(const PathFilter& in_scope) const {
        PathSum reached;
        for_each_action([&](NodeId action) {
            if (is_reached(action)) for_each_path(action, [&](std::string_view path) { reached.add(path); });
        });
        return reached != tree().ledger().sum(in_scope);
    }

    std::size_t remove(const PathFilter& in_scope) const {
        Ledger::Paths listed = tree().ledger().read();
        Ledger::Paths kept;
        for_each_action([&](NodeId action) {
            bool is_forgotten = false;
            for_each_path(action, [&](std::string_view path) {
                // A record is as good a witness as the ledger, which may have been damaged.
                (is_reached(action) ? kept : listed).emplace(path);
                is_forgotten = is_forgotten || (!is_reached(action) && in_scope(path));
            });
            // A record promises that the ledger lists its outputs.
            if (!is_forgotten) return;
            pass_.workspace.store.forget(action);
            pass_.reach.add_forgotten(action);
        });
        pass_.workspace.store.flush();

        Ledger::Paths stale;
        for (const std::string& path : listed) {
            if (!kept.contains(path)) (in_scope(path) ? stale : kept).insert(path);
        }
        const auto count = std::ranges::count_if(stale, [&](const std::string& path) {
            const std::optional<FileStatus> status = status_of(tree().path_of(path).c_str());
            return status && status->type == FileStatus::Type::file;
        });
        tree().remove(stale, kept);
        tree().ledger().replace(kept);
        return static_cast<std::size_t>(count);
    }

private:
    OutputTree& tree() const { return pass_.workspace.tree_for(intermediate_); }
    bool is_reached(NodeId action) const { return pass_.evaluator.phase(action) == graph::Phase::succeeded; }

    void for_each_action(const auto& visit) const {
        for (std::uint32_t number = 0; number < pass_.workspace.store.size(); ++number) {
            const NodeId node{number};
            if (nodes_.has(node, flag::action) && nodes_.has(node, flag::intermediate) == intermediate_)
                visit(node);
        }
    }

    void for_each_path(NodeId action, const auto& visit) const {
        if (!nodes_.has(action, flag::several_outputs)) return visit(nodes_.view(action).name());
        for (const std::string& path : pass_.workspace.outputs_of(action).paths()) visit(path);
    }

    Pass& pass_;
    const Nodes& nodes_;
    bool intermediate_;
};

}  // namespace

std::size_t remove_stale_outputs(Pass& pass) {
    const PathFilter was_built = [&](std::string_view path) {
        return std::ranges::any_of(pass.options.platforms,
                                   [&](const auto* platform) { return is_within(path, platform->name); });
    };
    std::size_t removed = 0;
    for (const bool intermediate : {false, true}) {
        const Sweep sweep(pass, intermediate);
        if (sweep.is_needed(was_built)) removed += sweep.remove(was_built);
    }
    return removed;
}

void remove_blocking_outputs(Pass& pass) {
    if (pass.blocked_paths().empty()) return;
    pass.take_in_settled();
    const Ledger::Paths blocked(pass.blocked_paths().begin(), pass.blocked_paths().end());
    const PathFilter is_in_the_way = [&](std::string_view path) {
        const std::string as_folder = std::string(path) + '/';
        const auto below = blocked.lower_bound(as_folder);
        if (blocked.contains(path) || (below != blocked.end() && below->starts_with(as_folder))) return true;
        while (!(path = folder_of(path)).empty()) {
            if (blocked.contains(path)) return true;
        }
        return false;
    };
    for (const bool intermediate : {false, true}) Sweep(pass, intermediate).remove(is_in_the_way);
}

}  // namespace kiln::build
