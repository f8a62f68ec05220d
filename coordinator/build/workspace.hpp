// A project, opened and locked, with its state and outputs: what a command works on.
#pragma once

#include "coordinator/build/layout.hpp"
#include "coordinator/build/nodes.hpp"
#include "coordinator/build/output_tree.hpp"
#include "coordinator/execute/executor.hpp"
#include "coordinator/project/source_tree.hpp"
#include "coordinator/project/system_tree.hpp"

namespace kiln::build {

class Workspace {
public:
    Workspace(const Locations& locations, Layout::Use use, Observer& observer);

    // From -p options. These throw a UsageError.
    std::vector<const project::Platform*> choose_platforms(const std::vector<std::string>& names) const;
    const project::Platform& choose_platform(const std::vector<std::string>& names) const;

    OutputTree& tree_for(bool intermediate) { return intermediate ? intermediates : out; }
    // Of a node that has succeeded as a present file.
    std::string path_of(NodeId node);
    // An action's outputs as last recorded.
    OutputSet outputs_of(NodeId action, bool with_files = true) const;

    // Like out/, these are not part of it.
    std::vector<std::string> caches_in_project(const project::Preferences& chosen) const;

    // A note in the state says which shared cache has been offered the results of which request, so that
    // a no-op need not offer them again. Any new result makes it untrue.
    bool has_shared(std::string_view request) const;
    void note_shared(std::string_view request) const;
    void note_unshared_results() const;

    // From any thread, even in the middle of a build: saves finished work, and removes unfinished files.
    void tidy_up();
    // When no tool can be running.
    void remove_sandboxes() const;

    Observer& observer;
    const Layout layout;
    const project::Project project;
    const project::Preferences preferences;
    const project::SourceTree sources;
    const project::SystemTree system;
    graph::TaskPool pool;
    state::Store store;
    const Nodes nodes{store};
    OutputTree out;
    OutputTree intermediates;
    std::map<Digest, execute::Program> programs;
};

}  // namespace kiln::build
