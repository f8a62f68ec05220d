// Answers the resolver's questions from the graph, so that each becomes a dependency of the asking node.
// A folder or action that has failed looks empty; the node then fails when it checks its dependencies.
#pragma once

#include "coordinator/build/pass.hpp"
#include "coordinator/project/resolver.hpp"

#include <unordered_set>

namespace kiln::build {

class GraphTree final : public project::Tree {
public:
    GraphTree(Pass& pass, graph::Evaluation& evaluation, const project::Platform& platform)
        : pass_(pass), evaluation_(evaluation), platform_(platform) {}

    project::Folder folder(std::string_view name) override;
    bool action_has(const std::string& first_output, std::string_view file) override;
    std::vector<std::string> action_files(const std::string& first_output) override;
    void prepare_folders(std::span<const std::string> names) override;
    void prepare_actions(std::span<const std::string> first_outputs) override;
    void independently(std::size_t count, const std::function<void(std::size_t)>& step) override;

    // One file of an action with several outputs; null if it has none of that name.
    const wire::Output* action_file(const std::string& first_output, std::string_view file);
    // The same for the first that does not sort before the name.
    const wire::Output* first_action_file_from(const std::string& first_output, std::string_view name);

private:
    // Whether the node succeeded.
    bool get(NodeId node);
    void prepare(std::span<const std::string> names,
                 const std::function<NodeId(const std::string&)>& node_for);
    const flatbuffers::Vector<flatbuffers::Offset<wire::Output>>* files_of(const std::string& first_output);

    Pass& pass_;
    graph::Evaluation& evaluation_;
    const project::Platform& platform_;
    std::unordered_set<NodeId> prepared_;
    // Most questions are about the same folder as the last.
    std::optional<project::Folder> last_folder_;
    std::string_view last_folder_name_;
};

}  // namespace kiln::build
