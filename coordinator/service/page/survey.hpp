// What the rules make of the sources on disk, found without the graph, so that no build is held up.
#pragma once

#include "coordinator/build/workspace.hpp"

namespace kiln::service::page {

// Whether there are outputs that sources and rules alone do not tell: a folder's files, and names with a
// placeholder that takes any value.
bool has_unforeseen_outputs(const project::Platform& platform);
// Those, by their action's first output, as they were last built.
using BuiltFiles = std::map<std::string, std::vector<std::string>>;
BuiltFiles built_files_of(const build::Workspace& workspace, const project::Platform& platform);

std::vector<std::string> file_names_of(const build::Nodes& nodes, graph::NodeId action);

// Lists each folder once. One that cannot be read is empty: the build is what reports that.
class Survey final : public project::Tree {
public:
    // Gives the sorted files of the action with this first output, as it was last built.
    using FilesOf = std::function<std::vector<std::string>(const std::string& first_output)>;

    Survey(const project::SourceTree& sources, FilesOf files_of)
        : sources_(sources), files_of_(std::move(files_of)) {}

    bool is_source(std::string_view name);
    // The source at the start of the name's chain of inputs. Empty if there is none.
    std::string source_of(const project::Platform& platform, std::string name);
    // Whether each folder that has been listed still has the same entries.
    bool is_current();

    project::Folder folder(std::string_view name) override;
    bool action_has(const std::string& first_output, std::string_view file) override;
    std::vector<std::string> action_files(const std::string& first_output) override;
    void prepare_folders(std::span<const std::string>) override {}
    void prepare_actions(std::span<const std::string>) override {}
    void independently(std::size_t count, const std::function<void(std::size_t)>& step) override;

private:
    const std::vector<std::string>& files_of(const std::string& first_output);
    project::SourceTree::Listing list(std::string_view name) const;

    const project::SourceTree& sources_;
    const FilesOf files_of_;
    BuiltFiles files_;
    std::map<std::string, project::SourceTree::Listing, std::less<>> listings_;
};

// The first if the name is empty. Throws a UsageError.
const project::Platform& platform_named(const project::Project& project, const std::string& name);

}  // namespace kiln::service::page
