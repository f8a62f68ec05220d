#include "coordinator/build/outside_world.hpp"

#include "coordinator/build/plugin_nodes.hpp"

namespace kiln::build {
namespace {

Stamp stamp_of(const std::optional<FileStatus>& status) {
    return status ? status->stamp : Stamp::untrusted;
}

}  // namespace

bool looks_unchanged(Workspace& workspace, NodeId node) {
    const state::NodeView view = workspace.nodes.view(node);
    const std::uint8_t flags = view.record.flags;
    Stamp now = Stamp::untrusted;
    switch (static_cast<Kind>(view.record.kind)) {
        case Kind::config:
        case Kind::sandbox:
        case Kind::failure: return false;
        case Kind::folder:
        case Kind::source:
            if ((flags & flag::stamped) == 0) return true;
            now = stamp_of(workspace.sources.status(view.name()));
            break;
        case Kind::program_file: now = stamp_of(status_of(view.name().data())); break;
        case Kind::plugin: now = library_search_stamp(workspace.project); break;
        case Kind::system:
            if ((flags & flag::stamped) == 0) return true;
            now = workspace.system.examine(view.name()).stamp;
            break;
        case Kind::system_listing:
            if ((flags & flag::stamped) == 0) return true;
            now = workspace.system.listing_stamp(view.name());
            break;
        case Kind::name: {
            if ((flags & flag::action) == 0) return true;
            const OutputTree& tree = workspace.tree_for((flags & flag::intermediate) != 0);
            now = (flags & flag::several_outputs) != 0 ? tree.stamp_of(workspace.outputs_of(node, false))
                                                       : tree.stamp_of(view.name());
            break;
        }
        case Kind::closure: return (flags & flag::provisional) == 0;
        case Kind::library:
        case Kind::open_reference:
        case Kind::tool_set:
        case Kind::glob:
        case Kind::target_glob:
        case Kind::contents: return true;
    }
    return now != Stamp::untrusted && now == Stamp{view.record.stamp};
}

}  // namespace kiln::build
