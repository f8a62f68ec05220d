// What actions depended on when they last succeeded, read from the state. Builds and checks nothing.
#pragma once

#include "coordinator/build/workspace.hpp"

namespace kiln::build {

struct Dependency {
    std::string from;  // An action, by its first output
    std::string to;
    std::string_view role;  // static, dynamic, tool or runtime
    std::string_view type;  // source, output, absent, folder, listing, glob, file, link or library

    auto operator<=>(const Dependency&) const = default;
};

struct DependencyQuestion {
    std::string name;  // In reverse, also a folder's listing or a tool's file
    bool is_reverse = false;
    bool is_recursive = false;
};

// Nearest first. Throws an Error if the state knows nothing of the name.
std::vector<Dependency> find_dependencies(const Workspace& workspace, const project::Platform& platform,
                                          const DependencyQuestion& question);

// The same for one action, which must have succeeded. The role and the type are as in a Dependency.
void for_each_dependency(const Nodes& nodes, const project::Platform& platform, NodeId action,
                         const std::function<void(NodeId, std::string_view role)>& visit);
std::string_view type_of(const Nodes& nodes, NodeId node);

}  // namespace kiln::build
